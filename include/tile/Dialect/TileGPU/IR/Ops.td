#ifndef TILE_GPU_OPS_TD
#define TILE_GPU_OPS_TD

include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tile/Dialect/Tile/IR/Enums.td"
include "tile/Dialect/Tile/IR/Interfaces.td"
include "tile/Dialect/Tile/IR/Types.td"
include "tile/Dialect/TileGPU/IR/Dialect.td"

class TileGPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<TileGPU_Dialect, mnemonic, traits>;

class TileGPU_TileIn<string check, string summary> : Type<
    And<[Tile_Tile.predicate, CPred<"::tile::gpu::" # check # "($_self)">]>,
    summary, "::mlir::RankedTensorType">;
def TileGPU_Registers : TileGPU_TileIn<"isInRegisters", "a tile in registers">;
def TileGPU_Shared : TileGPU_TileIn<"isShared", "a tile in shared memory">;

include "tile/Dialect/TileGPU/IR/ValueOps.td"
include "tile/Dialect/TileGPU/IR/SlotOps.td"

#endif // TILE_GPU_OPS_TD
