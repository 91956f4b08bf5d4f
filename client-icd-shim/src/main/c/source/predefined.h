/* Which names a device's compiler may have defined before the source starts.
 *
 * All others are taken as undefined. A wrong answer cannot go unseen: each header that is left out
 * because of it leaves an #error for the compiler to meet. */
#ifndef CLPOOL_SOURCE_PREDEFINED_H
#define CLPOOL_SOURCE_PREDEFINED_H

#include "source/text.h"

/* is_guard: the name is known to guard a header of the client's. */
bool pp_may_be_predefined(pp_span name, bool is_guard);

#endif
