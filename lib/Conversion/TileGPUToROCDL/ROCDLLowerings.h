// AMD's part of the lowering, one file to a hardware feature.
#pragma once

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"

#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"

namespace tile::rocdl {

using Place = threads::Instructions::Place;

const threads::Instructions &instructions();

void addMfmaLowerings(threads::Lowerings &lowerings);
void addSignalLowerings(threads::Lowerings &lowerings);
void addMessageLowerings(threads::Lowerings &lowerings);

/// Before the lowerings: prepares the signals before the roles start.
void publishSignals(threads::KernelFunction &kernel);
/// Waits for all threads of the builder's role.
void meet(threads::ThreadBuilder &builder);

mlir::Value loadOr(threads::ThreadBuilder &builder, const Place &place,
                   mlir::Value fill, int64_t count);
void storeToBuffer(threads::ThreadBuilder &builder, const Place &place,
                   mlir::Value run);

} // namespace tile::rocdl
