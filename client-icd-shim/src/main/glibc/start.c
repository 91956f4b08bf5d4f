/* Starts a program through the first version of __libc_start_main; it is linked with --wrap. An old
 * glibc then runs none of the program's constructors, so it must have none. */
#ifdef __x86_64__
__asm__(".symver first_start_main, __libc_start_main@GLIBC_2.2.5");
#else
__asm__(".symver first_start_main, __libc_start_main@GLIBC_2.17");
#endif

typedef int start_main(void *run, int count, char **words, void *init, void *fini,
                       void *linker_fini, void *stack_end);
start_main first_start_main;
start_main wrapped_start_main __asm__("__wrap___libc_start_main");

int wrapped_start_main(void *run, int count, char **words, void *init, void *fini,
                       void *linker_fini, void *stack_end) {
  return first_start_main(run, count, words, init, fini, linker_fini, stack_end);
}
