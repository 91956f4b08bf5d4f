// Removes directories that a worker or a killed process leaves behind.
#ifndef CLPOOL_LAUNCHER_TREE_H_
#define CLPOOL_LAUNCHER_TREE_H_

// Removes what it can of a tree that no worker can change any more. It follows no link and
// crosses no mount.
void tree_remove(const char *path);

#endif  // CLPOOL_LAUNCHER_TREE_H_
