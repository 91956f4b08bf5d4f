/* Copies of descriptors where the program cannot close them: in a thread that has a descriptor
 * table of its own. The kernel closes them when the process ends or calls exec, and a forked child
 * gets none. One caller at a time. */
#ifndef CLPOOL_UTIL_VAULT_H
#define CLPOOL_UTIL_VAULT_H

/* The number of a copy in the vault: the same one, if it is free there. -1 if this kernel or a
 * sandbox allows none. */
int vault_deposit(int fd);

/* A copy of that in the program's table, or -1. */
int vault_withdraw(int spare);

void vault_close(int spare);

/* Calls a function on the vault's thread, where its numbers count. Only after a deposit. */
void vault_run(void (*task)(void *), void *argument);

void vault_forget_after_fork(void);

#endif
