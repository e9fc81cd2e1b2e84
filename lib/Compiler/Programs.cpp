#include "Programs.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

#include <fstream>
#include <map>
#include <mutex>
#include <unistd.h>

using namespace tile;
using llvm::SmallVector;
using llvm::StringRef;
namespace sys = llvm::sys;

Workspace::Workspace()
    : error(sys::fs::createUniqueDirectory("tilewright", root)) {}

Workspace::~Workspace() {
  if (sys::fs::is_directory(root))
    std::ignore = sys::fs::remove_directories(root);
}

std::string Workspace::pathOf(StringRef file) const {
  return (root + "/" + file).str();
}

void Workspace::write(StringRef file, StringRef contents) {
  // LLVM's own streams abort when a write fails.
  if (!error && !(std::ofstream(pathOf(file))
                  << std::string_view(contents) << std::flush))
    error = llvm::errnoAsErrorCode();
}

std::string Workspace::read(StringRef file) const {
  auto buffer = llvm::MemoryBuffer::getFile(pathOf(file));
  return buffer ? (*buffer)->getBuffer().str() : "";
}

/// This process's, but asking malloc for huge pages unless it has been tuned. A
/// program that runs for a moment spends a twentieth of it on page faults.
static std::vector<StringRef> childEnvironment() {
  std::vector<StringRef> variables = llvm::toStringRefArray(environ);
  if (!sys::Process::GetEnv("GLIBC_TUNABLES"))
    variables.emplace_back("GLIBC_TUNABLES=glibc.malloc.hugetlb=1:"
                           "glibc.malloc.top_pad=67108864");
  return variables;
}

Result<int> Workspace::run(llvm::ArrayRef<StringRef> command) {
  std::string log = pathOf("log"), reason = error.message();
  int status =
      error ? -1
            : sys::ExecuteAndWait(command[0], command, childEnvironment(),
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

std::vector<std::string> tile::searchPath() {
  std::string path = sys::Process::GetEnv("PATH").value_or("");
  SmallVector<StringRef> entries;
  llvm::SplitString(path, entries, ":");
  return {entries.begin(), entries.end()};
}

/// Each program is asked once.
static std::string versionOf(const std::string &path) {
  static std::mutex mutex;
  static std::map<std::string, std::string> versions;
  std::scoped_lock lock(mutex);
  auto [entry, isNew] = versions.try_emplace(path);
  if (isNew) {
    Workspace workspace;
    if (Result<int> status = workspace.run({path, "--version"});
        status && *status == 0)
      entry->second = workspace.read("log");
  }
  return entry->second;
}

std::optional<Assembler>
tile::findProgram(llvm::ArrayRef<std::string> directories, StringRef name,
                  StringRef marker, int oldest) {
  for (const std::string &directory : directories) {
    std::string path = (directory + "/" + name).str();
    if (!sys::fs::can_execute(path))
      continue;
    std::string version = versionOf(path);
    StringRef release = StringRef(version).split(marker).second;
    if (int major = 0; !release.consumeInteger(10, major) && major >= oldest)
      return Assembler{path, version};
  }
  return std::nullopt;
}

uint32_t tile::findLargest(StringRef log, StringRef pattern) {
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
