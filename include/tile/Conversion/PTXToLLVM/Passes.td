#ifndef TILE_PTX_TO_LLVM_PASSES_TD
#define TILE_PTX_TO_LLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertPTXToLLVM : Pass<"convert-ptx-to-llvm"> {
  let summary = "Turn the ptx dialect into inline assembly";
  let description = [{
    Leaves no `ptx` operation. Apart from `ptx.approx`, the assembly has side
    effects and clobbers memory, so it keeps its place among fences and waits.
    A wgmma's constant `accumulate` becomes an immediate and, if it is false,
    the accumulators are only written.

    It also takes over two operations that LLVM lowers poorly. A cast from a
    block's shared memory to its cluster's becomes a change of type, since the
    address is valid in both. The prefetch of a tensor map becomes assembly,
    since LLVM issues it twice for a kernel's parameter.

    The simulator cannot run the result. Rounding does not move.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

#endif // TILE_PTX_TO_LLVM_PASSES_TD
