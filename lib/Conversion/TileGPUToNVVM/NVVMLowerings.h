// NVIDIA's part of the lowering, one file to a hardware feature.
#pragma once

#include "tile/Conversion/TileGPUToThreads/Lowerings.h"
#include "tile/Dialect/PTX/IR/Ops.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace tile::nvvm {

inline constexpr unsigned clusterSharedSpace = 7;

inline bool isHopper(const Target &target) { return target.architecture >= 90; }

const threads::Instructions &instructions(const Target &target);

void syncWarp(mlir::ImplicitLocOpBuilder &builder);
void syncCluster(mlir::ImplicitLocOpBuilder &builder);
/// Whether this launch has chosen to form the clusters that its grid allows.
mlir::Value isClustered(mlir::ImplicitLocOpBuilder &builder,
                        const threads::KernelFunction &kernel);
void fenceAsyncProxy(mlir::ImplicitLocOpBuilder &builder);

void addSignalLowerings(threads::Lowerings &lowerings);
void addBulkCopyLowerings(threads::Lowerings &lowerings);
void addClusterLowerings(threads::Lowerings &lowerings);
void addPairCastLowerings(threads::Lowerings &lowerings);
void addWgmmaLowerings(threads::Lowerings &lowerings);
void addMmaSyncLowerings(threads::Lowerings &lowerings);
void addAsyncCopyLowerings(threads::Lowerings &lowerings);
void addCudaCallLowerings(threads::Lowerings &lowerings);
void addMessageLowerings(threads::Lowerings &lowerings,
                         threads::KernelFunction &kernel);

/// Before the lowerings: makes the signals visible before the roles start.
void publishSignals(threads::KernelFunction &kernel);
/// Before the lowerings: keeps a role alive while its stores read its memory.
void drainBulkStores(threads::KernelFunction &kernel);
/// Before the lowerings: no block touches one that has yet to start, or is
/// gone.
void outlivePeersAccesses(threads::KernelFunction &kernel);
/// After the lowerings, which add the maps.
void prefetchTensorMaps(threads::KernelFunction &kernel);
/// After the lowerings: lets the kernel start before the one ahead of it ends.
void launchDependently(threads::KernelFunction &kernel);

} // namespace tile::nvvm
