// Loading and launching compiled kernels from C. The library needs no LLVM, and
// opens a GPU's driver at the first call that needs it.
//
// These rules hold for every function here and in Compiler.h:
//
// - Later versions only add. No function changes its meaning, and no type shows
//   its fields, so a program works with any newer library.
// - A function that can fail returns an error, or null if all went well. It
//   gives its result through its last parameter, which a failure sets to zero.
// - The caller destroys each error, and each object of a type that has a
//   `Destroy`, which accepts null. Other pointers are borrowed from the object
//   that gave them, and last as long as it does.
// - Text is UTF-8 with a null at its end. No parameter is kept after the call.
// - A null where an object or a text is needed is an error. A function that
//   cannot fail gives 0 or null for it, and for an index out of range.
// - Threads may share an object, except while one of them passes it through a
//   pointer that is not const. A `TileGpu` has no such limit.
#ifndef TILE_C_RUNTIME_H
#define TILE_C_RUNTIME_H

#include <stddef.h>
#include <stdint.h>

/// Grows by one with each release that adds to the interface.
#define TILE_API_VERSION 1

#define TILE_API __attribute__((visibility("default")))
#define TILE_MAY_FAIL TILE_API __attribute__((warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*, performance-enum-size): this is C.

/// The `TILE_API_VERSION` of the library that is loaded.
TILE_API int32_t tileApiVersion(void);

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

typedef struct TileError TileError;

/// Who is at fault. Expect kinds that are not listed yet.
enum {
  TileErrorInput = 1,      ///< The kernel, its arguments or a file.
  TileErrorSystem = 2,     ///< The machine: a driver, the disk, the memory.
  TileErrorSimulation = 3, ///< The kernel has a race or a stray access.
  TileErrorBug = 4,        ///< Tilewright.
};

TILE_API int32_t tileErrorKind(const TileError *error);
/// For people to read: the wording may change.
TILE_API const char *tileErrorMessage(const TileError *error);
TILE_API void tileErrorDestroy(TileError *error);

//===----------------------------------------------------------------------===//
// Parameters and arguments
//===----------------------------------------------------------------------===//

/// A kernel's parameters. Dtypes have NumPy's names, such as "bfloat16".
typedef struct TileSignature TileSignature;

TILE_API size_t tileParameterCount(const TileSignature *signature);
TILE_API const char *tileParameterName(const TileSignature *signature,
                                       size_t index);
TILE_API const char *tileParameterDType(const TileSignature *signature,
                                        size_t index);
TILE_API int32_t tileParameterIsArray(const TileSignature *signature,
                                      size_t index);
TILE_API size_t tileParameterRank(const TileSignature *signature, size_t index);
TILE_API int32_t tileParameterIsWritten(const TileSignature *signature,
                                        size_t index);

/// What a kernel is called with, in order. It may serve any number of calls.
typedef struct TileArguments TileArguments;

TILE_MAY_FAIL TileError *tileArgumentsCreate(TileArguments **arguments);
TILE_API void tileArgumentsDestroy(TileArguments *arguments);
TILE_API void tileArgumentsClear(TileArguments *arguments);

/// `data` is the address of element (0, ..., 0), and stays the caller's.
/// Strides count elements; null stands for those of a dense row-major array.
TILE_MAY_FAIL TileError *tileArgumentsAddArray(TileArguments *arguments,
                                               void *data, const char *dtype,
                                               size_t rank,
                                               const int64_t *shape,
                                               const int64_t *strides);
/// A number is cast to its parameter's dtype at the call. A bool is an integer.
TILE_MAY_FAIL TileError *tileArgumentsAddInteger(TileArguments *arguments,
                                                 int64_t value);
TILE_MAY_FAIL TileError *tileArgumentsAddFloat(TileArguments *arguments,
                                               double value);

//===----------------------------------------------------------------------===//
// Artifacts
//===----------------------------------------------------------------------===//

/// A compiled kernel: its code, and the plan for launching it.
typedef struct TileArtifact TileArtifact;

/// A file that is foreign, newer or damaged is refused by name.
TILE_MAY_FAIL TileError *tileArtifactLoad(const char *path,
                                          TileArtifact **artifact);
/// Likewise from a file's bytes, which errors call `name`.
TILE_MAY_FAIL TileError *tileArtifactDeserialize(const void *bytes, size_t size,
                                                 const char *name,
                                                 TileArtifact **artifact);
/// Launches that are queued or captured may outlive the artifact.
TILE_API void tileArtifactDestroy(TileArtifact *artifact);

/// Readers see the old file or the new one, never a part.
TILE_MAY_FAIL TileError *tileArtifactSave(const TileArtifact *artifact,
                                          const char *path);
/// Gives the file's size, and writes its bytes if they fit in `capacity`.
TILE_MAY_FAIL TileError *tileArtifactSerialize(const TileArtifact *artifact,
                                               void *bytes, size_t capacity,
                                               size_t *size);

TILE_API const char *tileArtifactName(const TileArtifact *artifact);
TILE_API const char *tileArtifactTarget(const TileArtifact *artifact);
TILE_API const char *tileArtifactAssembly(const TileArtifact *artifact);
TILE_API const TileSignature *
tileArtifactSignature(const TileArtifact *artifact);
/// The compiler's decisions that cost speed.
TILE_API size_t tileArtifactRemarkCount(const TileArtifact *artifact);
TILE_API const char *tileArtifactRemark(const TileArtifact *artifact,
                                        size_t index);

//===----------------------------------------------------------------------===//
// GPUs
//===----------------------------------------------------------------------===//

/// Lasts as long as the process. Calls leave the thread's current device alone.
typedef struct TileGpu TileGpu;

enum { TileVendorNvidia = 1, TileVendorAmd = 2 };

/// An error says why there is no driver, or no GPU.
TILE_MAY_FAIL TileError *tileGpuCount(int32_t vendor, int32_t *count);
TILE_MAY_FAIL TileError *tileGpuGet(int32_t vendor, int32_t ordinal,
                                    TileGpu **gpu);
/// The GPU that holds the arrays; an error if that is two GPUs, or none.
TILE_MAY_FAIL TileError *tileGpuHolding(const TileArguments *arguments,
                                        TileGpu **gpu);
/// The options that make `tileCompile` suit this GPU.
TILE_MAY_FAIL TileError *tileGpuOptions(TileGpu *gpu, const char **options);

/// Loads the code now, so that the first launch need not.
TILE_MAY_FAIL TileError *tileGpuLoad(TileGpu *gpu,
                                     const TileArtifact *artifact);
/// Checks the arguments against the signature, and queues the kernels. `stream`
/// is a `cudaStream_t` or a `hipStream_t`, or null for the default one.
TILE_MAY_FAIL TileError *tileGpuLaunch(TileGpu *gpu,
                                       const TileArtifact *artifact,
                                       const TileArguments *arguments,
                                       void *stream);
/// Waits for the work in `stream`, and reports a kernel that failed.
TILE_MAY_FAIL TileError *tileGpuSynchronize(TileGpu *gpu, void *stream);

/// For programs that link no vendor's library. Any other memory will do as
/// well.
TILE_MAY_FAIL TileError *tileGpuAllocate(TileGpu *gpu, size_t size,
                                         void **memory);
TILE_MAY_FAIL TileError *tileGpuFree(TileGpu *gpu, void *memory);
/// To, from or within the GPU, after the default stream's work. It returns when
/// the bytes have arrived.
TILE_MAY_FAIL TileError *tileGpuCopy(TileGpu *gpu, void *to, const void *from,
                                     size_t size);

// NOLINTEND(modernize-*, performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif // TILE_C_RUNTIME_H
