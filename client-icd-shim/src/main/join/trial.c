#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "trial.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_S = 120, MAX_PLATFORMS = 64, ITEMS = 64 };

/* The shim starts its lines so, and drivers beside it do not. */
#define MARK "clpool: "

/* Every OpenCL object starts with its driver's table of functions. */
static const cl_icd_dispatch *functions_of(cl_platform_id platform) {
  return *(const cl_icd_dispatch **)platform;
}

static cl_platform_id find_pool(void) {
  void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  __typeof__(clGetPlatformIDs) *list = loader ? dlsym(loader, "clGetPlatformIDs") : NULL;
  if (!list) {
    puts(MARK
         "this guest has no OpenCL loader. Install one (Debian: ocl-icd-libopencl1; Alpine: "
         "opencl-icd-loader)");
    return NULL;
  }
  cl_platform_id platforms[MAX_PLATFORMS];
  cl_uint count = 0;
  if (list(MAX_PLATFORMS, platforms, &count) != CL_SUCCESS) count = 0;
  for (cl_uint i = 0; i < count && i < MAX_PLATFORMS; i++) {
    char version[1024] = "";
    functions_of(platforms[i])
        ->clGetPlatformInfo(platforms[i], CL_PLATFORM_VERSION, sizeof version - 1, version, NULL);
    if (strstr(version, " via clpool ")) return platforms[i];
  }
  puts(MARK
       "the OpenCL loader does not find clpool's driver. Install clpool-client, which brings "
       "/etc/OpenCL/vendors/clpool.icd, and unset OCL_ICD_VENDORS");
  return NULL;
}

/* The process ends next, so nothing is released. */
static cl_int square(const cl_icd_dispatch *cl, cl_device_id device, cl_uint squares[ITEMS]) {
  const char *source =
      "__kernel void square(__global uint *out) { uint i = get_global_id(0); out[i] = i * i; }";
  const size_t items = ITEMS;
  const size_t size = ITEMS * sizeof *squares;
  cl_int error = CL_SUCCESS;
  cl_context context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, &error);
  cl_command_queue queue = error ? NULL : cl->clCreateCommandQueue(context, device, 0, &error);
  cl_mem out = error ? NULL : cl->clCreateBuffer(context, 0, size, NULL, &error);
  cl_program program =
      error ? NULL : cl->clCreateProgramWithSource(context, 1, &source, NULL, &error);
  if (!error) error = cl->clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = error ? NULL : cl->clCreateKernel(program, "square", &error);
  if (!error) error = cl->clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&out);
  if (!error)
    error = cl->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL);
  return error ? error
               : cl->clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, squares, 0, NULL, NULL);
}

static trial_outcome compute(void) {
  cl_platform_id platform = find_pool();
  if (!platform) return TRIAL_IMPOSSIBLE;
  const cl_icd_dispatch *cl = functions_of(platform);
  cl_device_id device = NULL;
  if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) != CL_SUCCESS) {
    return TRIAL_NO_DEVICE;
  }
  cl_uint squares[ITEMS] = {0};
  cl_int error = square(cl, device, squares);
  if (error) {
    printf(MARK "a small kernel failed with OpenCL error %d; see the agent's log\n", error);
    return TRIAL_FAILED;
  }
  for (cl_uint i = 0; i < ITEMS; i++) {
    if (squares[i] == i * i) continue;
    puts(MARK "a small kernel gave wrong results; run `clpool check` on the node");
    return TRIAL_FAILED;
  }
  char name[256] = "";
  cl->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
  printf(MARK "%s\n", name);
  return TRIAL_PASSED;
}

/* In the child. Its settings hide the guest's earlier ones, and those that would hold others up. */
_Noreturn static void be_program(const char *brokers, const char *token, const char *node,
                                 int output) {
  const char *const settings[][2] = {
      {"CLPOOL_BROKER", brokers}, {"CLPOOL_TOKEN", token}, {"CLPOOL_TOKEN_FILE", ""},
      {"CLPOOL_NODE", node},      {"CLPOOL_DEVICES", "1"}, {"CLPOOL_EXCLUSIVE", "0"},
      {"CLPOOL_WAIT", "0"},       {"CLPOOL_JOB", ""},      {"CLPOOL_LOG", "error"}};
  for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
    setenv(settings[i][0], settings[i][1], 1);
  }
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  alarm(PATIENCE_S);
  exit((int)compute());
}

/* Keeps the first marked line, as a cause comes before its effects. */
static void read_report(FILE *output, problem *report) {
  char line[sizeof report->text];
  while (fgets(line, sizeof line, output)) {
    line[strcspn(line, "\n")] = '\0';
    if (!report->text[0] && strncmp(line, MARK, strlen(MARK)) == 0) {
      problem_set(report, "%s", line + strlen(MARK));
    }
  }
}

trial_outcome trial_run(const char *brokers, const char *token, const char *node, problem *report) {
  *report = (problem){""};
  int ends[2];
  (void)fflush(stdout);
  pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) {
    problem_set(report, "cannot start a process: %s", strerror(errno));
    return TRIAL_IMPOSSIBLE;
  }
  if (child == 0) be_program(brokers, token, node, ends[1]);
  close(ends[1]);
  FILE *output = fdopen(ends[0], "r");
  if (output) {
    read_report(output, report);
    (void)fclose(output);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) <= TRIAL_IMPOSSIBLE) return WEXITSTATUS(status);
  problem_set(report, "a small program %s; run one with CLPOOL_LOG=debug, and see the agent's log",
              WTERMSIG(status) == SIGALRM ? "got no answer" : "crashed");
  return TRIAL_FAILED;
}
