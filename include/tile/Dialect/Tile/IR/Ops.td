#ifndef TILE_OPS_TD
#define TILE_OPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/Tile/IR/Enums.td"
include "tile/Dialect/Tile/IR/Interfaces.td"
include "tile/Dialect/Tile/IR/Types.td"

include "tile/Dialect/Tile/IR/GridOps.td"
include "tile/Dialect/Tile/IR/MemoryOps.td"
include "tile/Dialect/Tile/IR/ShapeOps.td"
include "tile/Dialect/Tile/IR/ComputeOps.td"
include "tile/Dialect/Tile/IR/FormatOps.td"
include "tile/Dialect/Tile/IR/RoleOps.td"

#endif // TILE_OPS_TD
