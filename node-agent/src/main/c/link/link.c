// The native half of org.clpool.agent.link.Posix, where each call is described. A failure is
// returned as minus errno.
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/keeper.h"
#include "wire/natives.h"

#define NATIVE_CLASS org_clpool_agent_link_Posix

union descriptor_space {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int))];
};

// The child starts with every signal blocked, so that none can come before it is ready for them.
static int start(char **command, char **environment, int link, int errors) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, link, LINK_DESCRIPTOR);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigmask(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  pid_t child = 0;
  int error = posix_spawn(&child, command[0], &files, &attributes, command, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error == 0 ? child : -error;
}

NATIVE(jint, spawn, jbyteArray command_words, jbyteArray environment_words, jintArray descriptors) {
  char **command = split_words(env, command_words);
  char **environment = split_words(env, environment_words);
  int link[2] = {-1, -1};
  int errors[2] = {-1, -1};
  int result = 0;
  if (command == NULL || environment == NULL || command[0] == NULL) {
    result = -EINVAL;
  } else if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, link) != 0 ||
             pipe2(errors, O_CLOEXEC) != 0) {
    result = -errno;
  } else {
    result = start(command, environment, link[1], errors[1]);
  }
  free(command);
  free(environment);
  if (link[1] >= 0) close(link[1]);
  if (errors[1] >= 0) close(errors[1]);
  if (result > 0) {
    (*env)->SetIntArrayRegion(env, descriptors, 0, 2, (jint[]){link[0], errors[0]});
  } else {
    if (link[0] >= 0) close(link[0]);
    if (errors[0] >= 0) close(errors[0]);
  }
  return result;
}

NATIVE(jint, send, jint socket, jbyteArray message, jint descriptor, jboolean wait) {
  jbyte *bytes = (*env)->GetByteArrayElements(env, message, NULL);
  if (bytes == NULL) return -ENOMEM;
  struct iovec part = {bytes, (size_t)(*env)->GetArrayLength(env, message)};
  struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
  union descriptor_space space = {0};
  if (descriptor >= 0) {
    space.header.cmsg_level = SOL_SOCKET;
    space.header.cmsg_type = SCM_RIGHTS;
    space.header.cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(&space.header), &descriptor, sizeof descriptor);
    header.msg_control = &space;
    header.msg_controllen = sizeof space;
  }
  ssize_t sent =
      TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL | (wait ? 0 : MSG_DONTWAIT)));
  int result = sent < 0 ? -errno : 0;
  (*env)->ReleaseByteArrayElements(env, message, bytes, JNI_ABORT);
  return result;
}

NATIVE(jint, receive, jint socket, jobject buffer, jintArray descriptor) {
  struct iovec part = {(*env)->GetDirectBufferAddress(env, buffer),
                       (size_t)(*env)->GetDirectBufferCapacity(env, buffer)};
  struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
  union descriptor_space space = {0};
  if (descriptor != NULL) {
    header.msg_control = &space;
    header.msg_controllen = sizeof space;
  }
  ssize_t size = 0;
  // A reset says that the other end left messages unread. What it sent can still be read.
  do {
    size = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
  } while (size < 0 && (errno == EINTR || errno == ECONNRESET));
  if (size < 0) return -errno;
  if (descriptor != NULL) {
    jint received = -1;
    if (header.msg_controllen >= CMSG_LEN(sizeof received) &&
        space.header.cmsg_type == SCM_RIGHTS) {
      memcpy(&received, CMSG_DATA(&space.header), sizeof received);
    }
    (*env)->SetIntArrayRegion(env, descriptor, 0, 1, &received);
  }
  return (header.msg_flags & MSG_TRUNC) != 0 ? -EMSGSIZE : (jint)size;
}

NATIVE(void, shutdown, jint socket) { (void)shutdown(socket, SHUT_RDWR); }

NATIVE(void, close, jint descriptor) { close(descriptor); }

NATIVE(void, closeOnExec, jint descriptor) { (void)fcntl(descriptor, F_SETFD, FD_CLOEXEC); }

NATIVE(void, promote, jint keeper, jboolean batch) {
  (void)kill(keeper, batch ? SIGUSR2 : SIGUSR1);
}

NATIVE(jint, waitFor, jint child) {
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return -errno;
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

NATIVE(void, trimHeap) { (void)malloc_trim(0); }

NATIVE(void, exit, jint status) { _exit(status); }

NATIVE(jstring, describe, jint error) {
  char text[128];
  return (*env)->NewStringUTF(env, strerror_r(error, text, sizeof text));
}
