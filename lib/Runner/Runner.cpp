#include "GpuKernel.h"
#include "Outputs.h"

#include "tile/Artifact/Format.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/OptionFlags.h"
#include "tile/Compiler/Tools.h"
#include "tile/Interpreter/Interpreter.h"
#include "tile/Simulator/Simulator.h"
#include "tile/Support/Concat.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"

#include <deque>

using namespace tile;
using llvm::StringRef;
namespace cl = llvm::cl;

namespace {

Result<std::unique_ptr<llvm::MemoryBuffer>> readFile(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return Error{concat("cannot read ", path, ": ", file.getError().message())};
  return std::move(*file);
}

std::optional<Argument> parseScalar(StringRef word) {
  if (word.equals_insensitive("true") || word.equals_insensitive("false"))
    return int64_t{word.equals_insensitive("true")};
  if (int64_t integer = 0; !word.getAsInteger(10, integer))
    return integer;
  if (double number = 0; !word.empty() && llvm::to_float(word, number))
    return number;
  return std::nullopt;
}

/// The arguments of one call, and where its results go.
class Call {
public:
  explicit Call(const Signature &signature)
      : parameters(signature.parameters) {}

  Status load(llvm::ArrayRef<std::string> words);
  /// Each is `parameter=file`.
  Status redirect(llvm::ArrayRef<std::string> requests);
  Status save() const;

  std::vector<Argument> arguments;

private:
  Status loadArray(size_t index, const std::string &path);

  const std::vector<Parameter> &parameters;
  std::deque<NpyArray> arrays;
  /// One for each parameter; a scalar's has no array.
  std::vector<Output> files;
};

Status Call::loadArray(size_t index, const std::string &path) {
  // A file that is named twice is one array, as it would be in Python.
  for (const Output &file : files)
    if (file.array && llvm::sys::fs::equivalent(file.path, path))
      files[index].array = file.array;
  if (!files[index].array) {
    auto file = readFile(path);
    if (!file)
      return file.error();
    Result<NpyArray> array = NpyArray::parse((*file)->getBuffer());
    if (!array)
      return Error{concat("cannot read ", path, ": ", array.error().message)};
    files[index].array = &arrays.emplace_back(std::move(*array));
  }
  files[index].path = path;
  arguments.emplace_back(files[index].array->view());
  return Success{};
}

Status Call::load(llvm::ArrayRef<std::string> words) {
  if (words.size() != parameters.size()) {
    auto names = llvm::map_to_vector(
        parameters, [](const Parameter &parameter) { return parameter.name; });
    return Error{concat("the kernel takes ", parameters.size(), " arguments (",
                        llvm::join(names, ", "), "), but is given ",
                        words.size())};
  }
  files.resize(parameters.size());
  for (auto [index, parameter, word] : llvm::enumerate(parameters, words)) {
    if (parameter.isArray) {
      if (Status status = loadArray(index, word); !status)
        return status;
    } else if (std::optional<Argument> scalar =
                   parseScalar(StringRef(word).trim())) {
      arguments.push_back(*scalar);
    } else {
      return Error{concat("'", parameter.name, "' is a number, not ", word)};
    }
  }
  return Success{};
}

Status Call::redirect(llvm::ArrayRef<std::string> requests) {
  for (StringRef request : requests) {
    auto [name, path] = request.split('=');
    auto found = std::ranges::find(parameters, name, &Parameter::name);
    if (path.empty() || found == parameters.end() || !found->written)
      return Error{concat("--output takes <array>=<file>, for an array that "
                          "the kernel writes, not ",
                          request.str())};
    files[found - parameters.begin()].path = path;
  }
  for (auto [parameter, file] : llvm::zip(parameters, files))
    if (parameter.written && file.path == "-")
      return Error{concat("'", parameter.name,
                          "' is written, and needs a file: use --output")};
  return Success{};
}

Status Call::save() const {
  std::vector<Output> outputs;
  for (auto [parameter, file] : llvm::zip(parameters, files))
    if (parameter.written && file.array)
      outputs.push_back(file);
  return saveOutputs(outputs);
}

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

int fail(const Error &error) {
  llvm::errs() << "tile-run: error: " << error.message << "\n";
  return 1;
}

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
  return status ? 0 : fail(status.error());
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
    return fail(artifact.error());
  if (line.simulate)
    return fail({"an artifact runs only on a GPU; --simulate takes its IR"});
  Result<Gpu *> gpu = firstGpuFor(artifact->target);
  if (!gpu)
    return fail(gpu.error());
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
    return fail(options.error());
  Result<Artifact> artifact = compile(source, *options, name);
  if (!artifact)
    return run<GpuKernel>(artifact.error(), line);
  printRemarks(artifact->remarks);
  return runArtifact(std::move(artifact), line);
}

} // namespace

int tile::runMain(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  CommandLine line;
  cl::HideUnrelatedOptions({&line.category, &line.options.category});
  std::vector<std::string> words = protectNumbers(argc, argv);
  auto pointers = llvm::map_to_vector(
      words, [](const std::string &word) { return word.c_str(); });
  cl::ParseCommandLineOptions(
      argc, pointers.data(),
      "Runs a kernel, and saves the arrays that it writes\n");

  Result<Options> options = line.options.get();
  if (!options)
    return fail(options.error());
  if (line.simulate && line.gpu)
    return fail({"choose one of --simulate and --gpu"});
  auto file = readFile(line.kernel);
  if (!file)
    return fail(file.error());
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
