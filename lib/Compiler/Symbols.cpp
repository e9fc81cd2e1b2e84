#include "Symbols.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tile;

static bool isReserved(StringRef name) {
  // C leaves these to the implementation, and the tools take them freely.
  if (name.starts_with("__") ||
      (name.size() > 1 && name[0] == '_' && llvm::isUpper(name[1])))
    return true;
  return llvm::is_contained(
      {"_", "A7", "WARP_SZ", "function_name", "inlined_at", "vprintf"}, name);
}

static std::string spell(StringRef name) {
  std::string spelling;
  for (char character : name)
    spelling += llvm::isAlnum(character) || character == '_'
                    ? std::string(1, character)
                    : "_" + llvm::toHex(StringRef(&character, 1));
  return isReserved(name) || llvm::isDigit(spelling[0]) ? "kernel_" + spelling
                                                        : spelling;
}

void tile::spellKernels(ModuleOp module, LaunchPlan &plan) {
  SymbolTable symbols(module);
  SmallVector<Operation *> functions;
  for (const KernelPlan &kernel : plan.kernels)
    functions.push_back(symbols.lookup(kernel.symbol));
  for (auto [kernel, function] : llvm::zip(plan.kernels, functions)) {
    if (std::string spelling = spell(kernel.symbol);
        spelling != kernel.symbol) {
      while (symbols.lookup(spelling))
        spelling += '_';
      std::ignore = symbols.rename(function, spelling);
    }
  }
  for (auto [kernel, function] : llvm::zip(plan.kernels, functions))
    kernel.symbol = SymbolTable::getSymbolName(function).str();
}
