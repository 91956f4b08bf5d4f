/* An MPI program that runs a kernel on every device that each rank sees. Rank 0 then prints a line
 * "RANK DEVICE" for each. */
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "common.h"

enum { REPORT_BYTES = 1024 };

static const char SOURCE[] = "kernel void next(global int *out, int rank) { *out = rank + 1; }";

static cl_int successor(const device *on, cl_int rank) {
  cl_int result = 0;
  cl_mem out = create_buffer(on, sizeof result, NULL);
  CHECK(clSetKernelArg(on->kernel, 0, sizeof(cl_mem), &out));
  CHECK(clSetKernelArg(on->kernel, 1, sizeof rank, &rank));
  CHECK(clEnqueueNDRangeKernel(on->queue, on->kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(on->queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
  CHECK(clReleaseMemObject(out));
  return result;
}

static void compute(int rank, FILE *report) {
  size_t count = 0;
  device *devices = open_devices(0, SOURCE, "next", &count);
  for (size_t i = 0; i < count; i++) {
    if (successor(&devices[i], rank) != rank + 1) fail("%s gave a wrong result", devices[i].name);
    (void)fprintf(report, "%d %s\n", rank, devices[i].name);
  }
  close_devices(devices, count);
}

int main(int argc, char **argv) {
  /* Started by no MPI launcher. */
  if (!getenv("PMIX_RANK")) {
    compute(0, stdout);
    return 0;
  }
  int rank = 0;
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  char report[REPORT_BYTES] = "";
  FILE *out = fmemopen(report, sizeof report, "w");
  compute(rank, out);
  (void)fclose(out);

  char *reports = allocate((size_t)ranks, REPORT_BYTES);
  MPI_Gather(report, REPORT_BYTES, MPI_CHAR, reports, REPORT_BYTES, MPI_CHAR, 0, MPI_COMM_WORLD);
  for (size_t i = 0; rank == 0 && i < (size_t)ranks; i++) printf("%s", reports + i * REPORT_BYTES);
  free(reports);
  return MPI_Finalize();
}
