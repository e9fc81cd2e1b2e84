tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Dialect dialect -dialect=tile)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Enums enum)
tile_tablegen_pair(Dialect/Tile/IR/Interfaces.td Dialect/Tile/IR/Interfaces op-interface)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Types typedef -typedefs-dialect=tile)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Ops op)
tile_tablegen(Dialect/Tile/Transforms/Passes.td Dialect/Tile/Transforms/Passes.h.inc -gen-pass-decls -name TileTransforms)
tile_tablegen(Dialect/Tile/Expansion/Passes.td Dialect/Tile/Expansion/Passes.h.inc -gen-pass-decls -name TileExpansion)

tile_tablegen_pair(Dialect/PTX/IR/Ops.td Dialect/PTX/IR/Dialect dialect -dialect=ptx)
tile_tablegen_pair(Dialect/PTX/IR/Ops.td Dialect/PTX/IR/Ops op)
tile_tablegen(Conversion/PTXToLLVM/Passes.td Conversion/PTXToLLVM/Passes.h.inc -gen-pass-decls -name PTXToLLVM)

tile_tablegen_pair(Dialect/TileGPU/IR/Dialect.td Dialect/TileGPU/IR/Dialect dialect)
tile_tablegen_pair(Dialect/TileGPU/IR/Dialect.td Dialect/TileGPU/IR/Encodings attrdef)
tile_tablegen_pair(Dialect/TileGPU/IR/Dialect.td Dialect/TileGPU/IR/Types typedef)
tile_tablegen_pair(Dialect/TileGPU/IR/Ops.td Dialect/TileGPU/IR/Ops op)
tile_tablegen(Dialect/TileGPU/Transforms/Passes.td Dialect/TileGPU/Transforms/Passes.h.inc
  -gen-pass-decls -name=TileGPU)
tile_tablegen(Conversion/TileGPUToNVVM/Passes.td Conversion/TileGPUToNVVM/Passes.h.inc
  -gen-pass-decls -name=TileGPUToNVVM)
tile_tablegen(Conversion/TileGPUToROCDL/Passes.td Conversion/TileGPUToROCDL/Passes.h.inc
  -gen-pass-decls -name=TileGPUToROCDL)
