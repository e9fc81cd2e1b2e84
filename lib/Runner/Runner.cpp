#include "Call.h"
#include "GpuKernel.h"

#include "tile/Artifact/Format.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/OptionFlags.h"
#include "tile/Compiler/ToolProcess.h"
#include "tile/Compiler/Tools.h"
#include "tile/Interpreter/Interpreter.h"
#include "tile/Simulator/Simulator.h"

using namespace tile;

namespace cl = llvm::cl;

namespace {

/// Puts a space before a negative number, or it would be taken for a flag.
std::vector<std::string> protectNumbers(int argc, char **argv) {
  std::vector<std::string> words(argv, argv + argc);
  for (std::string &word : words)
    if (word.starts_with('-') && parseScalar(word))
      word.insert(0, " ");
  return words;
}

struct CommandLine {
  OptionFlags options;
  cl::OptionCategory category{"Running"};
  cl::opt<std::string> kernel{cl::Positional, cl::Required,
                              cl::desc("<kernel.mlir or artifact>"),
                              cl::cat(category)};
  cl::list<std::string> arguments{
      cl::Positional, cl::desc("<array.npy or number>..."), cl::cat(category)};
  cl::list<std::string> outputs{
      "output", cl::value_desc("array=file"), cl::cat(category),
      cl::desc("Save a written array there, and leave its own file alone")};
  cl::opt<bool> simulate{
      "simulate", cl::cat(category),
      cl::desc("Run the generated code in the simulator, not the interpreter")};
  cl::opt<bool> gpu{"gpu", cl::cat(category),
                    cl::desc("Compile the kernel, and run it on a GPU")};
  cl::opt<uint64_t> iterations{
      "max-iterations", cl::init(SimulationLimits().iterations),
      cl::cat(category),
      cl::desc("The most loop iterations of one simulated thread")};
};

/// `kernel` is an interpreter, a simulator or a `GpuKernel`.
template <typename Kernel, typename... Limits>
int run(const Result<Kernel> &kernel, const CommandLine &line,
        const Limits &...limits) {
  if (!kernel) {
    llvm::errs() << kernel.error().message << "\n";
    return 1;
  }
  Call call(kernel->signature());
  Status status = call.load(line.arguments);
  if (status)
    status = call.redirect(line.outputs);
  if (status)
    status = kernel->run(call.arguments, limits...);
  if (status)
    status = call.save();
  return status ? 0 : tool::fail(status.error());
}

void printRemarks(llvm::ArrayRef<std::string> remarks) {
  for (const std::string &remark : remarks)
    llvm::errs() << "remark: " << remark << "\n";
}

/// The suffix tells even of an artifact whose first bytes are damaged.
bool isArtifact(std::string_view bytes, std::string_view name) {
  return name.ends_with(".tile") ||
         (!bytes.empty() && startsLikeArtifact(bytes));
}

int runArtifact(Result<Artifact> artifact, const CommandLine &line) {
  if (!artifact)
    return tool::fail(artifact.error());
  if (line.simulate)
    return tool::fail(
        {"an artifact runs only on a GPU; --simulate takes its IR"});
  Result<Gpu *> gpu = firstGpuFor(artifact->target);
  if (!gpu)
    return tool::fail(gpu.error());
  return run<GpuKernel>(GpuKernel(**gpu, std::move(*artifact)), line);
}

/// What the command line asks for, and otherwise what suits the GPU.
Result<Options> optionsForGpu(const OptionFlags &flags) {
  Result<Gpu *> gpu = firstGpuFor(flags.get()->target);
  if (!gpu)
    return gpu.error();
  Result<std::string> target = (*gpu)->target();
  Result<int> sharedBytes = (*gpu)->sharedBytesOption();
  if (!target || !sharedBytes)
    return target ? sharedBytes.error() : target.error();
  if (flags.get({.target = *target})->target != *target)
    return flags.get();
  return flags.get({.target = *target, .sharedBytes = *sharedBytes});
}

int compileAndRun(std::string_view source, std::string_view name,
                  const CommandLine &line) {
  Result<Options> options = optionsForGpu(line.options);
  if (!options)
    return tool::fail(options.error());
  Result<Artifact> artifact = compile(source, *options, name);
  if (!artifact)
    return run<GpuKernel>(artifact.error(), line);
  printRemarks(artifact->remarks);
  return runArtifact(std::move(artifact), line);
}

int runKernel(const CommandLine &line) {
  Result<Options> options = line.options.get();
  if (!options)
    return tool::fail(options.error());
  if (line.simulate && line.gpu)
    return tool::fail({"choose one of --simulate and --gpu"});
  auto file = tool::read(line.kernel);
  if (!file)
    return tool::fail(file.error());
  std::string_view source = (*file)->getBuffer();
  std::string_view name = (*file)->getBufferIdentifier();
  if (isArtifact(source, name))
    return runArtifact(deserialize(source, name), line);
  if (line.gpu)
    return compileAndRun(source, name, line);
  if (!line.simulate)
    return run(Interpreter::create(source, name), line);

  Result<Simulator> simulator = Simulator::create(source, *options, name);
  if (simulator)
    printRemarks(simulator->remarks());
  return run(simulator, line, SimulationLimits{line.iterations});
}

} // namespace

int tile::runMain(int argc, char **argv) {
  tool::Process process("tile-run", argc, argv);
  CommandLine line;
  cl::HideUnrelatedOptions({&line.category, &line.options.category});
  std::vector<std::string> words = protectNumbers(argc, argv);
  auto pointers = llvm::map_to_vector(
      words, [](const std::string &word) { return word.c_str(); });
  cl::ParseCommandLineOptions(
      argc, pointers.data(),
      "Runs a kernel, and saves the arrays that it writes\n");
  return tool::run([&] { return runKernel(line); });
}
