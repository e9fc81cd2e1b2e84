#include "SystemCalls.h"

#include "tile/Support/Printing.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;
using namespace tile;

static constexpr unsigned globalSpace = 1;

namespace {

class CallBuilder : public ImplicitLocOpBuilder {
public:
  explicit CallBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op),
        function(op->getParentOfType<LLVM::LLVMFuncOp>()),
        symbols(SymbolTable::getNearestSymbolTable(op)),
        pointer(getType<LLVM::LLVMPointerType>()) {}

  Value constant(int64_t value, unsigned width) {
    return LLVM::ConstantOp::create(*this, getIntegerType(width), value);
  }

  /// The generic address of a C string.
  Value string(StringRef text) {
    std::string bytes = text.str() + '\0';
    OpBuilder detached(getContext());
    auto global = LLVM::GlobalOp::create(
        detached, getLoc(), LLVM::LLVMArrayType::get(getI8Type(), bytes.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, "text",
        getStringAttr(bytes), /*alignment=*/1, globalSpace);
    symbols.insert(global, function->getIterator());
    return LLVM::AddrSpaceCastOp::create(
        *this, pointer, LLVM::AddressOfOp::create(*this, global));
  }

  /// The address of 64-bit values that lie one after another.
  Value pack(ValueRange values) {
    Value words;
    {
      InsertionGuard guard(*this);
      setInsertionPointToStart(&function.front());
      words = LLVM::AllocaOp::create(*this, pointer, getI64Type(),
                                     constant(std::ssize(values) + 1, 32));
    }
    for (auto [index, value] : llvm::enumerate(values))
      LLVM::StoreOp::create(
          *this, value,
          LLVM::GEPOp::create(*this, pointer, getI64Type(), words,
                              LLVM::GEPArg(static_cast<int32_t>(index))));
    return words;
  }

  void call(StringRef name, Type result, ValueRange arguments) {
    auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name);
    if (!callee) {
      OpBuilder detached(getContext());
      callee = LLVM::LLVMFuncOp::create(
          detached, getUnknownLoc(), name,
          LLVM::LLVMFunctionType::get(result,
                                      llvm::to_vector(arguments.getTypes())));
      symbols.insert(callee, function->getIterator());
    }
    LLVM::CallOp::create(*this, callee, arguments);
  }

  LLVM::LLVMFuncOp function;

private:
  SymbolTable symbols;
  Type pointer;
};

} // namespace

void ptx::convert(RewriterBase &rewriter, PrintOp op) {
  if (!op->getParentOfType<LLVM::LLVMFuncOp>())
    return;
  CallBuilder builder(op);
  builder.call("vprintf", builder.getI32Type(),
               {builder.string(formatForPrintf(op.getText())),
                builder.pack(op.getValues())});
  rewriter.eraseOp(op);
}

void ptx::convert(RewriterBase &rewriter, FailOp op) {
  if (!op->getParentOfType<LLVM::LLVMFuncOp>())
    return;
  CallBuilder builder(op);
  if (!op.getSilent()) {
    auto place = op.getLoc()->findInstanceOf<FileLineColLoc>();
    Value characterBytes = builder.constant(1, 64);
    builder.call("__assertfail", builder.getType<LLVM::LLVMVoidType>(),
                 {builder.string(op.getMessage()),
                  builder.string(place ? place.getFilename().getValue() : ""),
                  builder.constant(place ? place.getLine() : 0, 32),
                  builder.string(builder.function.getName()), characterBytes});
  }
  LLVM::Trap::create(builder);
  rewriter.eraseOp(op);
}
