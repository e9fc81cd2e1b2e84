// Assertions and printing.

#include "ROCDLLowerings.h"

#include "tile/Conversion/TileGPUToROCDL/Passes.h"
#include "tile/Support/Printing.h"

using namespace mlir;
using namespace tile;
using namespace tile::gpu;
using namespace tile::threads;

static void lowerAssert(ThreadBuilder &builder, AssertOp op) {
  emitRemark(op.getLoc(),
             "if this assertion fails the GPU traps without a message");
  builder.when(builder.equals(op.getCondition(), 0), [&] {
    builder.make<LLVM::Trap>()->setAttr("tile.message", op.getMessageAttr());
  });
}

static void lowerPrint(ThreadBuilder &builder, PrintOp op) {
  constexpr unsigned constantSpace = 4;
  LLVM::LLVMFuncOp function = builder.kernel.function;
  SymbolTable symbols(function->getParentOp());
  OpBuilder detached(op.getContext());

  std::string bytes = formatForPrintf(op.getText()) + '\0';
  auto format = LLVM::GlobalOp::create(
      detached, op.getLoc(),
      LLVM::LLVMArrayType::get(builder.getI8Type(), bytes.size()),
      /*isConstant=*/true, LLVM::Linkage::Private, "tile.format",
      builder.getStringAttr(bytes), /*alignment=*/1, constantSpace);
  symbols.insert(format, function->getIterator());

  auto callee = symbols.lookup<LLVM::LLVMFuncOp>(printfSymbol);
  if (!callee) {
    callee = LLVM::LLVMFuncOp::create(
        detached, builder.getUnknownLoc(), printfSymbol,
        LLVM::LLVMFunctionType::get(
            builder.getType<LLVM::LLVMVoidType>(),
            builder.getType<LLVM::LLVMPointerType>(constantSpace),
            /*isVarArg=*/true));
    symbols.insert(callee, function->getIterator());
  }

  builder.when(builder.leadsRole(), [&] {
    Values arguments = {builder.make<LLVM::AddressOfOp>(format)};
    llvm::append_range(arguments, op.getValues());
    builder.make<LLVM::CallOp>(callee, arguments);
  });
}

void rocdl::addMessageLowerings(Lowerings &lowerings) {
  lowerings.add(lowerAssert);
  lowerings.add(lowerPrint);
}
