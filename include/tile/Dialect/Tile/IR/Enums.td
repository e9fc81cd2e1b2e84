#ifndef TILE_ENUMS_TD
#define TILE_ENUMS_TD

include "mlir/IR/EnumAttr.td"

let cppNamespace = "::tile" in {

def Tile_Combiner : I32EnumAttr<"Combiner", "a way to combine two numbers", [
  I32EnumAttrCase<"Add", 0, "add">,
  I32EnumAttrCase<"Mul", 1, "mul">,
  I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"Min", 3, "min">,
  I32EnumAttrCase<"MaxUnsigned", 4, "maxu">,
  I32EnumAttrCase<"MinUnsigned", 5, "minu">,
  I32EnumAttrCase<"And", 6, "and">,
  I32EnumAttrCase<"Or", 7, "or">,
  I32EnumAttrCase<"Xor", 8, "xor">,
]>;

def Tile_Approximation : I32EnumAttr<"Approximation", "a hardware function", [
  I32EnumAttrCase<"Exp2", 0, "exp2">,
  I32EnumAttrCase<"Log2", 1, "log2">,
  I32EnumAttrCase<"Reciprocal", 2, "reciprocal">,
  I32EnumAttrCase<"Rsqrt", 3, "rsqrt">,
  I32EnumAttrCase<"Tanh", 4, "tanh">,
]>;

def Tile_ShiftKind : I32EnumAttr<"ShiftKind", "a direction to shift in", [
  I32EnumAttrCase<"Left", 0, "left">,
  I32EnumAttrCase<"Right", 1, "right">,
  I32EnumAttrCase<"RightUnsigned", 2, "right_unsigned">,
]>;

}

#endif // TILE_ENUMS_TD
