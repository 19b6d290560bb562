// A libcuda.so.1 with one GPU that runs nothing. The test defines VERSION, CAPABILITY, INIT_STATUS
// and HIDDEN, and supplies the driver's other functions.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

enum { capability_major = 75, capability_minor = 76 };

int cuInit(unsigned flags) { return INIT_STATUS; }

int cuDriverGetVersion(int* version) {
  *version = VERSION;
  return 0;
}

int cuGetErrorString(int status, const char** text) {
  *text = "the mock's error";
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetName(char* name, int length, int device) {
  strncpy(name, "Mock GPU", length);
  return 0;
}

int cuDeviceGetAttribute(int* value, int which, int device) {
  *value = which == capability_major   ? CAPABILITY / 10
           : which == capability_minor ? CAPABILITY % 10
                                       : 0;
  return 0;
}

// Where this is preloaded, the library whose name holds HIDDEN seems not to be installed.
int access(const char* path, int mode) {
  int (*real)(const char*, int) = dlsym(RTLD_NEXT, "access");
  return real(strstr(path, HIDDEN) ? "/dev/null/absent" : path, mode);
}

void* dlopen(const char* path, int flags) {
  void* (*real)(const char*, int) = dlsym(RTLD_NEXT, "dlopen");
  return real(path && strstr(path, HIDDEN) ? "/dev/null/absent" : path, flags);
}
