tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Dialect dialect -dialect=tile)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Enums enum)
tile_tablegen_pair(Dialect/Tile/IR/Interfaces.td Dialect/Tile/IR/Interfaces op-interface)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Types typedef -typedefs-dialect=tile)
tile_tablegen_pair(Dialect/Tile/IR/Ops.td Dialect/Tile/IR/Ops op)
tile_tablegen(Dialect/Tile/Transforms/Passes.td Dialect/Tile/Transforms/Passes.h.inc -gen-pass-decls -name TileTransforms)

tile_tablegen_pair(Dialect/PTX/IR/Ops.td Dialect/PTX/IR/Dialect dialect -dialect=ptx)
tile_tablegen_pair(Dialect/PTX/IR/Ops.td Dialect/PTX/IR/Ops op)
