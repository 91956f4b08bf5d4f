#include "ops/crossing.h"

bool crossing_send_read(command *base) {
  crossing *self = (crossing *)base;
  placed_region source;
  return site_place_region(base->site, &self->part, &source) &&
         backend_read(&base->order, source, self->host, self->gives_digests);
}

bool crossing_send_write(command *base) {
  crossing *self = (crossing *)base;
  placed_region target;
  return site_place_region(base->site, &self->part, &target) &&
         backend_write(&base->order, target, self->host);
}

void crossing_describe(const command *base, trace_span *span) {
  span->bytes = region_packed_size(&((const crossing *)base)->part);
}
