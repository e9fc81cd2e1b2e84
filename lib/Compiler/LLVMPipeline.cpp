#include "LLVMPipeline.h"

#include "tile/Support/Interruption.h"

#include "llvm/Passes/PassBuilder.h"

/// Those of -O3's passes that find work in a kernel with no calls, and only as
/// often as they find some. The code is as good, in half the time.
static constexpr llvm::StringLiteral forNvidia =
    // Spread what is known of ranges, which narrows the arithmetic.
    "always-inline,"
    "function(lower-expect,nvvm-intr-range,simplifycfg,sroa,early-cse),ipsccp,"
    "function(instcombine<no-verify-fixpoint>,simplifycfg,early-cse<memssa>,"
    // Merge the guards of neighbouring accesses.
    "speculative-execution,jump-threading,correlated-propagation,"
    // Take addresses out of loops.
    "reassociate,loop-mssa(licm,loop-rotate,licm),loop(indvars,loop-deletion),"
    // Clean up.
    "gvn,sccp,bdce,correlated-propagation,"
    "simplifycfg<hoist-common-insts;sink-common-insts>,infer-alignment,"
    "instcombine<no-verify-fixpoint>,adce,loop-mssa(licm),div-rem-pairs,"
    "simplifycfg),"
    // Find the arrays that are only read.
    "cgscc(function-attrs)";

void tile::optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = false;
  tuning.LoopInterleaving = false;
  tuning.LoopVectorization = false;
  tuning.SLPVectorization = false;

  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](llvm::StringRef, const llvm::Any &) { return !isInterrupted(); });

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);

  // AMD's back end depends on passes that it adds to the standard pipeline.
  llvm::ModulePassManager passes;
  if (machine.getTargetTriple().isNVPTX())
    llvm::cantFail(builder.parsePassPipeline(passes, forNvidia));
  else
    passes = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  passes.run(module, modules);
}
