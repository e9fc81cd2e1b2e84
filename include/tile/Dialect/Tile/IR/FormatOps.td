// Numbers of 8 bits or fewer. A tile holds each in an `i8`, and an operation
// names the format in which it reads or writes that byte.

def Tile_SmallFloatAttr : TypeAttrBase<"::mlir::FloatType",
    "f8E4M3FN, f8E5M2, f8E4M3FNUZ, f8E5M2FNUZ or f4E2M1FN",
    CPred<"::tile::isSmallFloat($_self)">>;

def Tile_Bytes : Tile_TileOrScalarOf<[I8], "a tile or scalar of i8">;

def Tile_DecodeOp : Tile_Op<"decode", [Pure, Elementwise]> {
  let summary = "widens floats of 8 or 4 bits";
  let description = [{
    Every value is exact in every result type. A 4-bit code is the low half of
    its byte.

    ```mlir
    %y = tile.decode f8E4M3FN %codes : tensor<64xi8> -> tensor<64xf16>
    ```
  }];
  let arguments = (ins Tile_SmallFloatAttr:$format, Tile_Bytes:$source);
  let results = (outs Tile_Floats:$result);
  let assemblyFormat =
      "$format $source attr-dict `:` type($source) `->` type($result)";
}

def Tile_EncodeOp : Tile_Op<"encode", [Pure, Elementwise]> {
  let summary = "rounds to floats of 8 or 4 bits";
  let description = [{
    Rounds once, to nearest even, and saturates, infinities too. NaN gives 0x80
    in the FNUZ formats, and in the others the code with every bit but the sign.

    ```mlir
    %codes = tile.encode f8E5M2 %x : tensor<64xf32> -> tensor<64xi8>
    ```
  }];
  let arguments = (ins Tile_SmallFloatAttr:$format, Tile_Floats:$source);
  let results = (outs Tile_Bytes:$result);
  let assemblyFormat =
      "$format $source attr-dict `:` type($source) `->` type($result)";
}

def Tile_UnpackOp : Tile_Op<"unpack", [Pure]> {
  let summary = "cuts rows of bytes into narrower integers";
  let description = [{
    Reads the last axis as a string of bits, low ones first, and extends each
    run of 1 to 7 `bits` to a byte. A run may lie in two bytes.

    ```mlir
    %y = tile.unpack %x bits 3 : tensor<64x48xi8> -> tensor<64x128xi8>
    ```
  }];
  let arguments = (ins Tile_TileOf<[I8]>:$source,
      ConfinedAttr<I64Attr, [IntMinValue<1>, IntMaxValue<7>]>:$bits,
      UnitAttr:$isUnsigned);
  let results = (outs Tile_TileOf<[I8]>:$result);
  let assemblyFormat = [{
    (`unsigned` $isUnsigned^)? $source `bits` $bits attr-dict
    `:` type($source) `->` type($result)
  }];
  let hasVerifier = 1;
}
