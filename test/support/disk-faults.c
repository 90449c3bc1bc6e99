// Makes the disk fail for one process, beneath the folders that a test names. Loaded with LD_PRELOAD.
// The file in DISK_FAULTS holds "serial pid kind count folder folder", and is read at each call:
//   short  each write takes at most `count` bytes
//   full   writes take `count` more bytes in all, and then fail with ENOSPC
//   kill   the process is killed at the change after the next `count`
//   error  that change fails with EIO

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

static long serial, count;

// The first letter of the fault that holds for this path, or 0.
static char fault_at(const char *path) {
  char line[2048] = {0}, kind[16], first[1000], second[1000];
  long given_serial, pid, given_count;
  int file = open(getenv("DISK_FAULTS"), O_RDONLY);
  if (file < 0) return 0;
  ssize_t size = read(file, line, sizeof line - 1);
  close(file);
  if (size <= 0 || sscanf(line, "%ld %ld %15s %ld %999s %999s", &given_serial, &pid, kind, &given_count, first, second) < 6) return 0;
  if (pid != getpid() || (strncmp(path, first, strlen(first)) && strncmp(path, second, strlen(second)))) return 0;
  if (given_serial != serial) serial = given_serial, count = given_count;
  return kind[0];
}

static char fault_of(int descriptor) {
  char link[64], path[4096] = {0};
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' ? fault_at(path) : 0;
}

static int is_refused(char fault) {
  if ((fault != 'k' && fault != 'e') || count-- != 0) return 0;
  if (fault == 'k') kill(getpid(), SIGKILL);
  errno = EIO;
  return 1;
}

// How many bytes of a write go through, or -1.
static ssize_t allowed(int descriptor, size_t size) {
  char fault = fault_of(descriptor);
  if (fault == 's') return size > (size_t)count ? count + 1 : size;
  if (fault != 'f') return is_refused(fault) ? -1 : (ssize_t)size;
  if (count == 0 && size > 0) return errno = ENOSPC, -1;
  if (size > (size_t)count) size = count;
  count -= size;
  return size;
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
  ssize_t part = allowed(descriptor, size);
  return part < 0 ? -1 : REAL(write)(descriptor, bytes, part);
}

// Overwriting takes no new space.
ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t at) {
  ssize_t part = fault_of(descriptor) == 'f' ? (ssize_t)size : allowed(descriptor, size);
  return part < 0 ? -1 : REAL(pwrite64)(descriptor, bytes, part, at);
}

int fsync(int descriptor) { return is_refused(fault_of(descriptor)) ? -1 : REAL(fsync)(descriptor); }
int rename(const char *from, const char *to) { return is_refused(fault_at(from)) ? -1 : REAL(rename)(from, to); }
int link(const char *from, const char *to) { return is_refused(fault_at(from)) ? -1 : REAL(link)(from, to); }
int unlink(const char *path) { return is_refused(fault_at(path)) ? -1 : REAL(unlink)(path); }
