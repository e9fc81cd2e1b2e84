#ifndef TILE_DIALECT_TD
#define TILE_DIALECT_TD

include "mlir/IR/OpBase.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::tile";
  let summary = "Algorithms over tiles of arrays";
  let description = [{
    A kernel is a `func.func` of arrays and scalars that returns nothing. Its
    body computes scalars and runs one `tile.grid`, or several in turn.

    A tile is a ranked tensor of static shape and rank 1 or more; one of rank 0
    is a plain scalar. `arith`, `math` and `scf` work on both. Integers are
    signless, and extents and positions are `i64`.

    A value is *known at launch* if it is an integer computed outside every
    grid, by arithmetic alone, from arguments, `tile.dim` and
    `tile.multiprocessors`.

    These attributes describe a kernel. The runtime checks the two promises at
    each launch.

    | Attribute | On | Meaning |
    |---|---|---|
    | `tile.name` | an argument | what messages call it |
    | `tile.narrow` | the function | every extent and integer argument has a magnitude below 2^30 |
    | `tile.disjoint` | the function | no written array overlaps itself or another argument |
  }];

  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let useDefaultTypePrinterParser = 1;
  let hasConstantMaterializer = 1;
  let hasOperationAttrVerify = 1;
  let hasRegionArgAttrVerify = 1;

  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral nameAttr = "tile.name";
    static constexpr ::llvm::StringLiteral narrowAttr = "tile.narrow";
    static constexpr ::llvm::StringLiteral disjointAttr = "tile.disjoint";

  private:
    void registerTypes();

  public:
  }];
}

class Tile_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

#endif // TILE_DIALECT_TD
