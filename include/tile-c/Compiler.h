// Building and compiling kernels from C, and running them on the CPU. The rules
// in Runtime.h hold here too.
//
// `ir` is the text of a module with one kernel. Where that has no locations of
// its own, messages call it `name`. `options` has `name=value` pairs with
// spaces between them. `name` and `options` may be null.
#ifndef TILE_C_COMPILER_H
#define TILE_C_COMPILER_H

#include "tile-c/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-*): this is C.

/// Needs no GPU.
TILE_MAY_FAIL TileError *tileCompile(const char *ir, const char *name,
                                     const char *options,
                                     TileArtifact **artifact);
/// Likewise, through the cache in memory and on disk that Python also uses.
TILE_MAY_FAIL TileError *tileCompileCached(const char *ir, const char *options,
                                           TileArtifact **artifact);

//===----------------------------------------------------------------------===//
// Running on the CPU
//===----------------------------------------------------------------------===//

/// A kernel that takes arrays in the host's memory.
typedef struct TileHostKernel TileHostKernel;

/// Runs the IR as it stands. What it computes is what the kernel means.
TILE_MAY_FAIL TileError *
tileHostKernelCreateInterpreted(const char *ir, const char *name,
                                TileHostKernel **kernel);
/// Runs the code that a GPU would, and checks it for races and stray accesses.
TILE_MAY_FAIL TileError *tileHostKernelCreateSimulated(const char *ir,
                                                       const char *name,
                                                       const char *options,
                                                       TileHostKernel **kernel);
TILE_API void tileHostKernelDestroy(TileHostKernel *kernel);

TILE_API const TileSignature *
tileHostKernelSignature(const TileHostKernel *kernel);
/// Returns when the kernel has finished.
TILE_MAY_FAIL TileError *tileHostKernelRun(const TileHostKernel *kernel,
                                           const TileArguments *arguments);

//===----------------------------------------------------------------------===//
// Building IR
//===----------------------------------------------------------------------===//

/// Builds a module from the inside out: a block starts out detached, is filled,
/// and then becomes a region of the operation that is given it. Types and
/// attributes are spelled as in IR text.
typedef struct TileBuilder TileBuilder;

/// These have a meaning only to the builder that gave them.
typedef uint32_t TileBlock;
typedef uint32_t TileValue;

TILE_MAY_FAIL TileError *tileBuilderCreate(TileBuilder **builder);
TILE_API void tileBuilderDestroy(TileBuilder *builder);

/// Where messages will place what is built from now on.
TILE_MAY_FAIL TileError *tileBuilderSetLocation(TileBuilder *builder,
                                                const char *file, uint32_t line,
                                                uint32_t column);
TILE_MAY_FAIL TileError *tileBuilderAddBlock(TileBuilder *builder,
                                             TileBlock *block);
TILE_MAY_FAIL TileError *tileBuilderAddArgument(TileBuilder *builder,
                                                TileBlock block,
                                                const char *type,
                                                TileValue *argument);
/// Adds an operation to the end of `block`. `attributes` has the entries of a
/// dictionary without its braces, and may be null, as may each empty list.
TILE_MAY_FAIL TileError *
tileBuilderAddOperation(TileBuilder *builder, TileBlock block, const char *name,
                        const char *attributes, size_t operandCount,
                        const TileValue *operands, size_t regionCount,
                        const TileBlock *regions, size_t resultCount,
                        const char *const *resultTypes, TileValue *results);
/// Verifies the module whose body is `block`, and gives its text. Every block
/// and value is spent after it.
TILE_MAY_FAIL TileError *tileBuilderFinish(TileBuilder *builder,
                                           TileBlock block, const char **ir);

// NOLINTEND(modernize-*)

#ifdef __cplusplus
}
#endif

#endif // TILE_C_COMPILER_H
