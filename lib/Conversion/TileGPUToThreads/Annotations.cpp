#include "tile/Conversion/TileGPUToThreads/Annotations.h"

#include "tile/Dialect/Tile/IR/Ops.h"
#include "tile/Dialect/Tile/IR/RaceMarks.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

void threads::annotate(ImplicitLocOpBuilder &builder, StringRef note,
                       ValueRange operands) {
  LLVM::CallIntrinsicOp::create(builder, builder.getStringAttr(note), operands);
}

ScatterScope::ScatterScope(ImplicitLocOpBuilder &builder, Operation *store)
    : builder(builder),
      scatters(isa<ScatterOp>(store) || store->hasAttr(scatterAttr)) {
  note(true);
}

void ScatterScope::note(bool begins) {
  if (scatters)
    annotate(builder, scatterNote,
             {LLVM::ConstantOp::create(builder, builder.getI1Type(), begins)});
}

void threads::eraseAnnotations(Operation *scope) {
  scope->walk([](LLVM::CallIntrinsicOp call) {
    if (call.getIntrin().starts_with("llvm.tile."))
      call.erase();
  });
}
