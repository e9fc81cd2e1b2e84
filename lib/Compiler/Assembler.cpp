#include "Assembler.h"

#include "tile/Compiler/Compiler.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <fstream>
#include <map>
#include <mutex>

using namespace tile;
using llvm::SmallVector;
using llvm::StringRef;
namespace sys = llvm::sys;

/// The first with sm_90a and PTX 8.0.
static constexpr int oldestRelease = 12;

namespace {

/// A temporary directory, in which a program runs with no shell around it.
class Workspace {
public:
  Workspace() : error(sys::fs::createUniqueDirectory("tilewright", root)) {}
  Workspace(const Workspace &) = delete;
  ~Workspace() {
    if (sys::fs::is_directory(root))
      std::ignore = sys::fs::remove_directories(root);
  }

  std::string pathOf(StringRef file) const { return (root + "/" + file).str(); }

  void write(StringRef file, StringRef contents) {
    // LLVM's own streams abort when a write fails.
    if (!error && !(std::ofstream(pathOf(file))
                    << std::string_view(contents) << std::flush))
      error = llvm::errnoAsErrorCode();
  }

  std::string read(StringRef file) const {
    auto buffer = llvm::MemoryBuffer::getFile(pathOf(file));
    return buffer ? (*buffer)->getBuffer().str() : "";
  }

  /// The exit status. What the program printed is in the file `log`.
  Result<int> run(llvm::ArrayRef<StringRef> command) {
    std::string log = pathOf("log"), reason = error.message();
    int status = error ? -1
                       : sys::ExecuteAndWait(command[0], command, std::nullopt,
                                             {"", log, log}, 0, 0, &reason);
    if (status < 0)
      return Error{("cannot run " + command[0] + ": " + reason).str(),
                   Error::Kind::System};
    // A program may not notice that the disk had no room for its output.
    write("probe", std::string(8192, 0));
    if (error)
      return Error{("cannot write to " + root + ": " + error.message()).str(),
                   Error::Kind::System};
    return status;
  }

private:
  llvm::SmallString<128> root;
  std::error_code error;
};

struct Registry {
  std::mutex mutex;
  std::vector<std::string> directories;
  /// By path.
  std::map<std::string, std::string> versions;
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
  std::string path = sys::Process::GetEnv("PATH").value_or("");
  SmallVector<StringRef> entries;
  llvm::SplitString(path, entries, ":");
  std::vector<std::string> directories(entries.begin(), entries.end());
  if (std::optional<std::string> home = sys::Process::GetEnv("CUDA_HOME"))
    directories.push_back(*home + "/bin");
  directories.emplace_back("/usr/local/cuda/bin");
  std::scoped_lock lock(registry().mutex);
  llvm::append_range(directories, registry().directories);
  return directories;
}

static std::string askVersion(const std::string &path) {
  Workspace workspace;
  Result<int> status = workspace.run({path, "--version"});
  return status && *status == 0 ? workspace.read("log") : "";
}

std::optional<Assembler> Assembler::find() {
  std::vector<std::string> places = directories();
  std::scoped_lock lock(registry().mutex);
  for (const std::string &directory : places) {
    std::string path = directory + "/ptxas";
    if (!sys::fs::can_execute(path))
      continue;
    auto [entry, isNew] = registry().versions.try_emplace(path);
    if (isNew)
      entry->second = askVersion(path);
    StringRef release = StringRef(entry->second).split("release ").second;
    if (int major = 0;
        !release.consumeInteger(10, major) && major >= oldestRelease)
      return Assembler{path, entry->second};
  }
  return std::nullopt;
}

/// The largest of the numbers that the one group of `pattern` matches.
static uint32_t findLargest(StringRef log, StringRef pattern) {
  llvm::Regex regex(pattern);
  uint32_t largest = 0;
  for (StringRef line : llvm::split(log, '\n')) {
    SmallVector<StringRef> groups;
    if (uint32_t number = 0;
        regex.match(line, &groups) && !groups[1].getAsInteger(10, number))
      largest = std::max(largest, number);
  }
  return largest;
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
