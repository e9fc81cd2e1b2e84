#include "Assembler.h"

#include "Programs.h"
#include "tile/Compiler/Compiler.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <mutex>

using namespace tile;
using llvm::SmallVector;
using llvm::StringRef;
namespace sys = llvm::sys;

/// The first with sm_90a and PTX 8.0.
static constexpr int oldestRelease = 12;

namespace {

struct Registry {
  std::mutex mutex;
  std::vector<std::string> directories;
};

} // namespace

static Registry &registry() {
  static Registry registry;
  return registry;
}

void tile::addAssemblerDirectory(std::string directory) {
  std::scoped_lock lock(registry().mutex);
  if (!llvm::is_contained(registry().directories, directory))
    registry().directories.push_back(std::move(directory));
}

std::vector<std::string> Assembler::directories() {
  std::vector<std::string> directories = searchPath();
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    directories.push_back(*home + "/bin");
  directories.emplace_back("/usr/local/cuda/bin");
  std::scoped_lock lock(registry().mutex);
  llvm::append_range(directories, registry().directories);
  return directories;
}

std::optional<Assembler> Assembler::find() {
  return findProgram(directories(), "ptxas", "release ", oldestRelease);
}

static ThreadResources findResources(StringRef log) {
  return {.registers = findLargest(log, "Used ([0-9]+) registers"),
          .spilledBytes = findLargest(log, "([0-9]+) bytes spill stores")};
}

static std::vector<std::string> findComplaints(StringRef log) {
  llvm::Regex frame("([0-9]+) bytes stack frame, ([0-9]+) bytes spill stores");
  llvm::Regex slowdown("Performance Loss|is injected|setmaxnreg");
  std::vector<std::string> complaints;
  for (StringRef line : llvm::split(log, '\n')) {
    SmallVector<StringRef> sizes;
    if (slowdown.match(line))
      complaints.push_back(("ptxas: " + line.split(": ").second).str());
    else if (!frame.match(line, &sizes))
      continue;
    else if (sizes[2] != "0")
      complaints.push_back(llvm::formatv(
          "ptxas spills {0} bytes of registers to local memory; smaller tiles "
          "or more warps need fewer",
          sizes[2]));
    else if (sizes[1] != "0")
      complaints.push_back(llvm::formatv(
          "each thread keeps {0} bytes in local memory", sizes[1]));
  }
  return complaints;
}

Result<Assembler::Output> Assembler::assemble(const std::string &ptx,
                                              const Options &options) const {
  Workspace workspace;
  workspace.write("kernel.ptx", ptx);
  std::string input = workspace.pathOf("kernel.ptx");
  std::string output = workspace.pathOf("kernel.cubin");
  SmallVector<StringRef> command = {path,  "-v", "-arch", options.target,
                                    input, "-o", output};
  if (options.lineInfo)
    command.push_back("-lineinfo");
  Result<int> status = workspace.run(command);
  if (!status)
    return status.error();

  std::string log = StringRef(workspace.read("log")).trim().str();
  if (*status == 0)
    return Output{workspace.read("kernel.cubin"), findResources(log),
                  findComplaints(log)};
  if (llvm::Regex("Insufficient registers|Register allocation failed")
          .match(log))
    return Error{"the kernel needs more registers than a thread can have; use "
                 "smaller tiles\n" +
                 log};
  return Error{path + " refused the generated code:\n" + log, Error::Kind::Bug};
}
