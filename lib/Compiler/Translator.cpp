#include "tile/Artifact/Format.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/OptionFlags.h"
#include "tile/Compiler/Pipeline.h"
#include "tile/Compiler/ToolProcess.h"
#include "tile/Compiler/Tools.h"

#include "llvm/Support/raw_ostream.h"

using namespace tile;
namespace cl = llvm::cl;

namespace {
enum class Product : uint8_t { LLVM, Assembly, Binary, Artifact };
} // namespace

static Result<std::string> produce(Product product,
                                   const llvm::MemoryBuffer &input,
                                   const Options &options,
                                   std::vector<std::string> &remarks) {
  std::string_view ir = input.getBuffer(), name = input.getBufferIdentifier();
  if (product == Product::LLVM)
    return compileToLLVM(ir, options, name, &remarks);

  Result<Artifact> artifact = compile(ir, options, name);
  if (!artifact)
    return artifact.error();
  remarks = artifact->remarks;
  if (product == Product::Assembly)
    return artifact->assembly;
  if (product == Product::Artifact)
    return serialize(*artifact);
  if (artifact->binary.empty() && isForAmd(options))
    return Error{"tile-translate: error: --emit=binary needs ld.lld, of LLVM "
                 "or ROCm, on PATH or under ROCM_PATH"};
  if (artifact->binary.empty())
    return Error{"tile-translate: error: --emit=binary needs a ptxas of CUDA "
                 "12 or later, on PATH or under CUDA_HOME"};
  return artifact->binary;
}

int tile::translateMain(int argc, char **argv) {
  tool::Process process("tile-translate", argc, argv);
  OptionFlags flags;
  cl::OptionCategory files("Input and output");
  cl::opt<std::string> inputPath(cl::Positional, cl::desc("<input file>"),
                                 cl::init("-"), cl::cat(files));
  cl::opt<std::string> outputPath("o", cl::desc("Where to write"),
                                  cl::value_desc("file"), cl::init("-"),
                                  cl::cat(files));
  cl::opt<Product> product(
      "emit", cl::desc("What to write"), cl::init(Product::Assembly),
      cl::values(
          clEnumValN(Product::LLVM, "llvm", "Optimized LLVM IR"),
          clEnumValN(Product::Assembly, "asm", "PTX or AMDGCN (the default)"),
          clEnumValN(Product::Binary, "binary", "A cubin or a code object"),
          clEnumValN(Product::Artifact, "artifact",
                     "The code with its launch plan")),
      cl::cat(files));
  cl::HideUnrelatedOptions({&files, &flags.category});
  cl::ParseCommandLineOptions(argc, argv, "Compiles a kernel for a GPU\n");

  Result<Options> options = flags.get();
  if (!options)
    return tool::fail(options.error());
  auto input = tool::read(inputPath);
  if (!input)
    return tool::fail(input.error());

  return tool::run([&] {
    std::vector<std::string> remarks;
    Result<std::string> output = produce(product, **input, *options, remarks);
    for (const std::string &remark : remarks)
      llvm::errs() << "remark: " << remark << "\n";
    if (!output) {
      llvm::errs() << output.error().message << "\n";
      return 1;
    }
    Status written = tool::write(outputPath, *output);
    return written ? 0 : tool::fail(written.error());
  });
}
