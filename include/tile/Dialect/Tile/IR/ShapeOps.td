// Making tiles, and rearranging their elements.

def Tile_SplatOp : Tile_Op<"splat", [Pure,
    TypesMatchWith<"the scalar is the tile's element", "result", "source",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "a tile full of one scalar";
  let description = [{
    ```mlir
    %x = tile.splat %scale : tensor<64x64xf32>
    ```
  }];
  let arguments = (ins Tile_Element:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "a tile of each element's position along an axis";
  let description = [{
    ```mlir
    %columns = tile.iota 1 : tensor<1x64xi64>
    ```
  }];
  let arguments = (ins I64Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$axis attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class Tile_RearrangeOp<string mnemonic>
    : Tile_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
  let hasVerifier = 1;
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Tile_BroadcastOp : Tile_RearrangeOp<"broadcast"> {
  let summary = "repeats a tile along its axes of size 1";
  let description = [{
    The rank stays the same.

    ```mlir
    %y = tile.broadcast %x : tensor<64x1xf32> -> tensor<64x128xf32>
    ```
  }];
}

def Tile_ReshapeOp : Tile_RearrangeOp<"reshape"> {
  let summary = "gives a tile's elements, in row-major order, another shape";
  let description = [{
    ```mlir
    %y = tile.reshape %x : tensor<64xf32> -> tensor<64x1xf32>
    ```
  }];
}

def Tile_TransposeOp : Tile_RearrangeOp<"transpose"> {
  let summary = "reorders a tile's axes";
  let description = [{
    Axis `i` of the result is axis `permutation[i]` of the source.

    ```mlir
    %y = tile.transpose %x [1, 0] : tensor<64x32xf16> -> tensor<32x64xf16>
    ```
  }];
  let arguments = (ins Tile_Tile:$source, DenseI64ArrayAttr:$permutation);
  let assemblyFormat =
      "$source $permutation attr-dict `:` type($source) `->` type($result)";
}

def Tile_ItemOp : Tile_Op<"item", [Pure,
    TypesMatchWith<"the scalar is the tile's element", "source", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "the only element of a tile";
  let description = [{
    ```mlir
    %total = tile.item %sum : tensor<1x1xf32>
    ```
  }];
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Element:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasVerifier = 1;
  let hasFolder = 1;
}
