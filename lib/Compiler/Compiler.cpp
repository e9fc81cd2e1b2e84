#include "tile/Compiler/Compiler.h"

#include "Assembler.h"
#include "CodeObject.h"
#include "CudaCalls.h"
#include "Emitter.h"
#include "ForkGuard.h"
#include "Positions.h"
#include "tile/Compiler/OptionTable.h"
#include "tile/Compiler/Pipeline.h"
#include "tile/Compiler/Session.h"
#include "tile/Conversion/PlanAttribute.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/LLVMIR/ROCDLDialect.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace tile;

static bool takes(LLVM::LLVMFuncOp function, unsigned index,
                  KernelArgument::Kind kind) {
  Type type = function.getArgumentTypes()[index];
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  if (function.getArgAttr(index, LLVM::LLVMDialect::getByValAttrName()))
    return kind == KernelArgument::Kind::TensorMap;
  if (type.isInteger(64) || (pointer && pointer.getAddressSpace() <= 1))
    return kind == KernelArgument::Kind::Bits64;
  return (type.isInteger(32) || type.isF32()) &&
         kind == KernelArgument::Kind::Bits32;
}

/// The driver copies arguments blindly, so the plan must match the code.
static LogicalResult verifyKernels(ModuleOp module, const LaunchPlan &plan,
                                   const Options &options) {
  StringRef mark = isForAmd(options)
                       ? ROCDL::ROCDLDialect::getKernelFuncAttrName()
                       : NVVM::NVVMDialect::getKernelFuncAttrName();
  for (const KernelPlan &kernel : plan.kernels) {
    auto function = module.lookupSymbol<LLVM::LLVMFuncOp>(kernel.symbol);
    if (!function || function.isExternal() || !function->hasAttr(mark))
      return module.emitError("the launch plan runs '")
             << kernel.symbol << "', which is not a kernel of this module";
    if (function.getNumArguments() != kernel.arguments.size())
      return function.emitError("the kernel takes ")
             << function.getNumArguments()
             << " arguments, but the launch plan passes "
             << kernel.arguments.size();
    for (auto [index, argument] : llvm::enumerate(kernel.arguments))
      if (!takes(function, index, argument.kind))
        return function.emitError("the launch plan passes another kind of "
                                  "value as argument ")
               << index;
  }
  return success();
}

namespace {

/// One trip from text to an artifact.
class Compilation {
public:
  explicit Compilation(const Options &options) : options(options) {}

  /// Fills in all of the artifact but its binary.
  Status generate(std::string_view ir, std::string_view name, CodeForm form) {
    Result<Session::Module> parsed = session.parse(ir, name);
    if (!parsed)
      return parsed.error();
    ModuleOp module = **parsed;
    isUsersCode = hasPlan(module);
    kernelLocation = module.getLoc();
    if (auto kernels = module.getOps<FunctionOpInterface>(); !kernels.empty()) {
      artifact.name = (*kernels.begin()).getName();
      kernelLocation = (*kernels.begin()).getLoc();
    }
    artifact.target = options.target;

    Status status = session.lower(module, options);
    if (status)
      status = emit(module, form);
    // What a bug has left may not be safe to destroy.
    if (!status && status.error().kind == Error::Kind::Bug)
      parsed->release();
    return status;
  }

  Status assemble(const Assembler &assembler) {
    Result<Assembler::Output> output =
        isForAmd(options)
            ? buildCodeObject(artifact.assembly, assembler.path, options)
            : assembler.assemble(artifact.assembly, options);
    if (output) {
      artifact.binary = std::move(output->binary);
      artifact.resources = output->resources;
      for (const std::string &complaint : output->complaints)
        emitRemark(kernelLocation, complaint);
      return Success{};
    }
    const Error &error = output.error();
    if (error.kind == Error::Kind::System) {
      emitRemark(kernelLocation,
                 "the driver will assemble the kernel: " + error.message);
      return Success{};
    }
    emitError(kernelLocation, error.message);
    return error.kind == Error::Kind::Input ? session.takeError() : blame();
  }

  Artifact finish() {
    artifact.remarks = session.remarks();
    return std::move(artifact);
  }

private:
  Status emit(ModuleOp module, CodeForm form) {
    artifact.plan = *readPlan(module);
    if (failed(verifyKernels(module, artifact.plan, options)))
      return blame();
    Result<bool> hasCudaCalls = inlineCudaCalls(session, module, options);
    if (!hasCudaCalls)
      return hasCudaCalls.error();
    isUsersCode |= *hasCudaCalls;
    Status converted = session.run(
        module, [&](OpPassManager &pm) { buildEmissionPipeline(pm, options); });
    if (!converted)
      return converted;

    FailureOr<std::string> code;
    Status survived = session.guard(
        [&] { code = emitCode(module, artifact.plan, options, form); });
    if (!survived)
      emitError(kernelLocation, "LLVM stopped: " + survived.error().message);
    if (failed(code))
      return blame();
    artifact.assembly = std::move(*code);
    return Success{};
  }

  /// Whoever wrote thread-level code is at fault for the errors in it.
  Error blame() {
    return isUsersCode ? session.takeError()
                       : session.reportBug("it generated invalid code");
  }

  const Options &options;
  Session session;
  Artifact artifact;
  LocationAttr kernelLocation;
  bool isUsersCode = false;
};

} // namespace

static std::optional<Assembler> findAssembler(const Options &options) {
  return isForAmd(options) ? findLinker() : Assembler::find();
}

static Result<Artifact> compileWith(const std::optional<Assembler> &assembler,
                                    std::string_view ir, const Options &options,
                                    std::string_view name) {
  Compilation compilation(options);
  Status status = compilation.generate(ir, name, CodeForm::Assembly);
  if (status && assembler)
    status = compilation.assemble(*assembler);
  if (!status)
    return status.error();
  return compilation.finish();
}

Result<Artifact> tile::compile(std::string_view ir, const Options &options,
                               std::string_view name) {
  ForkGuard guard;
  return compileWith(findAssembler(options), ir, options, name);
}

static Result<Artifact> findOrCompile(std::string_view ir,
                                      const Options &options,
                                      const WarningHandler &warn) {
  // Never destroyed, since a thread may still be compiling at exit.
  static Cache &cache = *new Cache;
  std::optional<Assembler> assembler = findAssembler(options);
  // If the assembler could not run, as on a full disk, it may the next time.
  std::optional<Artifact> unassembled;
  auto make = [&]() -> Result<Artifact> {
    Result<Artifact> made = compileWith(assembler, ir, options, "<kernel>");
    if (!made || !assembler || !made->binary.empty())
      return made;
    unassembled = std::move(*made);
    return Error{};
  };
  Result<SharedArtifact> found =
      cache.get(cacheDirectory(),
                {compilerIdentity(), assembler ? assembler->version : "",
                 cudaCompilerFor(ir), printOptions(options), ir},
                make, warn);
  if (unassembled)
    return std::move(*unassembled);
  return found ? Result<Artifact>(**found) : found.error();
}

/// Whether source positions reach the code, and not only the messages.
static bool namesItsSource(StringRef ir, const Options &options) {
  return options.lineInfo || ir.contains("tile.assert") ||
         ir.contains("tile.plan");
}

Result<SharedArtifact> tile::compileCached(std::string_view ir,
                                           const Options &options,
                                           const WarningHandler &warn) {
  Positions positions;
  std::string text =
      namesItsSource(ir, options) ? std::string(ir) : positions.hide(ir);
  std::string warning;
  Result<Artifact> artifact = [&] {
    ForkGuard guard;
    return findOrCompile(
        text, options, [&](const std::string &message) { warning = message; });
  }();
  if (!warning.empty() && warn)
    warn(warning);
  else if (!warning.empty())
    llvm::errs() << "tilewright: warning: " << warning << "\n";

  if (!artifact)
    return Error{positions.restore(artifact.error().message),
                 artifact.error().kind};
  for (std::string &remark : artifact->remarks)
    remark = positions.restore(remark);
  return std::make_shared<const Artifact>(std::move(*artifact));
}

Result<std::string> tile::compileToLLVM(std::string_view ir,
                                        const Options &options,
                                        std::string_view name,
                                        std::vector<std::string> *remarks) {
  Compilation compilation(options);
  if (Status status = compilation.generate(ir, name, CodeForm::LLVM); !status)
    return status.error();
  Artifact artifact = compilation.finish();
  if (remarks)
    *remarks = std::move(artifact.remarks);
  return std::move(artifact.assembly);
}
