// Launches a saved axpy from C, with the runtime alone: no LLVM, no toolkit.
#include <tile-c/Runtime.h>

#include <stdio.h>
#include <stdlib.h>

enum { size = 1000 };

static void check(TileError *error) {
  if (!error)
    return;
  fprintf(stderr, "%s\n", tileErrorMessage(error));
  tileErrorDestroy(error);
  exit(1);
}

/// Copies `values` to the GPU, and makes that copy the next argument.
static void *pass(TileArguments *arguments, TileGpu *gpu, const float *values) {
  const int64_t shape[] = {size};
  void *memory;
  check(tileGpuAllocate(gpu, size * sizeof(float), &memory));
  check(tileGpuCopy(gpu, memory, values, size * sizeof(float)));
  check(tileArgumentsAddArray(arguments, memory, "float32", 1, shape, NULL));
  return memory;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: launch axpy.tile\n");
    return 2;
  }
  TileArtifact *axpy;
  TileGpu *gpu;
  check(tileArtifactLoad(argv[1], &axpy));
  check(tileGpuGet(TileVendorNvidia, 0, &gpu));

  float x[size], y[size];
  for (int i = 0; i < size; ++i) {
    x[i] = (float)i;
    y[i] = 1;
  }
  TileArguments *arguments;
  check(tileArgumentsCreate(&arguments));
  check(tileArgumentsAddFloat(arguments, 2));
  void *xOnGpu = pass(arguments, gpu, x);
  void *yOnGpu = pass(arguments, gpu, y);

  check(tileGpuLaunch(gpu, axpy, arguments, /*stream=*/NULL));
  check(tileGpuCopy(gpu, y, yOnGpu, sizeof y));
  double sum = 0;
  for (int i = 0; i < size; ++i)
    sum += y[i];
  printf("%s for %s: y sums to %.0f\n", tileArtifactName(axpy),
         tileArtifactTarget(axpy), sum);

  check(tileGpuFree(gpu, xOnGpu));
  check(tileGpuFree(gpu, yOnGpu));
  tileArgumentsDestroy(arguments);
  tileArtifactDestroy(axpy);
  return 0;
}
