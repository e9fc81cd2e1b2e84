#ifndef TILE_INTERFACES_TD
#define TILE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Tile_WindowAccess : OpInterface<"WindowAccess"> {
  let cppNamespace = "::tile";
  let description = [{
    An access to a box-shaped window of an array. Each axis of the array has an
    origin and a size, where 0 stands for a single position that adds no axis
    to the tile. Each of the others is a span, and has a stop.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<::tile::ArrayType>", "getArray">,
    InterfaceMethod<"", "::mlir::OperandRange", "getOrigins">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getSizes">,
    InterfaceMethod<"", "::mlir::OperandRange", "getStops">,
  ];
  let extraSharedClassDeclaration = [{
    /// The window, one entry for each axis of the array.
    ::llvm::SmallVector<::tile::WindowAxis> getWindow() {
      return ::tile::zipWindow($_op.getOrigins(), $_op.getSizes(),
                               $_op.getStops());
    }
  }];
}

#endif // TILE_INTERFACES_TD
