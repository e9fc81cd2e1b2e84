#ifndef TILE_GPU_DIALECT_TD
#define TILE_GPU_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

def TileGPU_Dialect : Dialect {
  let name = "tile_gpu";
  let cppNamespace = "::tile::gpu";
  let summary = "Tiles in registers and in shared memory";
  let description = [{
    The compiler's private IR. Every tile has an encoding that says where it
    lives, and these operations, mixed with `tile`'s, move it about. They name
    no vendor's instruction.

    Passes leave their decisions as attributes:

    | Attribute | On | Meaning |
    |---|---|---|
    | `tile_gpu.by_warps` | a kernel | single warps issue its matrix instructions, though the chip has larger ones |
    | `tile_gpu.vector` | an access to an array | runs of this many elements are aligned, and in or out of range together |
    | `tile_gpu.bulk` | a load or store | the bulk copy engine may carry it out |
    | `tile_gpu.thread_order` | every access to a scratch array | the window holds each thread's first vector, then each one's second, and so on |
    | `tile_gpu.multicast` | a load | every block of the cluster reads the same tile |
    | `tile_gpu.cluster` | a grid | its last axis counts the blocks of a cluster: this many, or one |
    | `tile_gpu.blocks` | a grid's only role | its warps are spread over a cluster of this many blocks |
    | `tile_gpu.lockstep` | `tile.roles` | the roles follow the same control flow, and put, get and give back each slot in the same pass through the same block |
    | `tile_gpu.local` | an aref | one role puts, gets and gives back each slot in one pass through one block, so barriers order it and it has no signals |
    | `tile_gpu.whole_rows` | a role | its matmuls keep each row within one group of warps |
    | `tile_gpu.solo` | a role | one thread runs it |
    | `tile_gpu.registers` | a role | its threads change to this many registers |
    | `tile_gpu.offsets` | whatever needs shared memory | where each of its buffers starts |
    | `tile_gpu.shared_map` | a grid | every buffer's name, offset and size |
  }];

  let dependentDialects = ["::tile::TileDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;

  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral
        vectorAttr = "tile_gpu.vector", bulkAttr = "tile_gpu.bulk",
        lockstepAttr = "tile_gpu.lockstep", soloAttr = "tile_gpu.solo",
        registersAttr = "tile_gpu.registers", offsetsAttr = "tile_gpu.offsets",
        localAttr = "tile_gpu.local", wholeRowsAttr = "tile_gpu.whole_rows",
        multicastAttr = "tile_gpu.multicast", clusterAttr = "tile_gpu.cluster",
        blocksAttr = "tile_gpu.blocks", byWarpsAttr = "tile_gpu.by_warps",
        sharedMapAttr = "tile_gpu.shared_map",
        threadOrderAttr = "tile_gpu.thread_order";

  private:
    void registerAttributes();

  public:
  }];
}

def TileGPU_RegistersAttr : AttrDef<TileGPU_Dialect, "Registers"> {
  let mnemonic = "registers";
  let summary = "a tile that is spread over the registers of a role";
  let description = [{
    See tile/Layout/Layout.h.

    ```mlir
    #tile_gpu.registers<64x24, lanes = [4 along 1 by 2, 8 along 0 by 1],
                        warps = [4 along 0 by 16, 2 copies]>
    ```
  }];
  let parameters = (ins AttrParameter<"::tile::Layout", "",
                                      "const ::tile::Layout &">:$layout);
  let hasCustomAssemblyFormat = 1;
}

def TileGPU_SharedAttr : AttrDef<TileGPU_Dialect, "Shared"> {
  let mnemonic = "shared";
  let summary = "a tile in shared memory";
  let description = [{
    See tile/Layout/SharedLayout.h. Padding along a matmul's contracted axis
    holds zeros.

    ```mlir
    #tile_gpu.shared<128x128, order = [1, 0], panel = 64, swizzle = 128>
    ```
  }];
  let parameters = (ins AttrParameter<"::tile::SharedLayout", "",
                                      "const ::tile::SharedLayout &">:$layout);
  let hasCustomAssemblyFormat = 1;
}

def TileGPU_CursorType : TypeDef<TileGPU_Dialect, "Cursor"> {
  let mnemonic = "cursor";
  let summary = "a position in a ring of that many slots";
  let parameters = (ins "int64_t":$depth);
  let assemblyFormat = "`<` $depth `>`";
}

#endif // TILE_GPU_DIALECT_TD
