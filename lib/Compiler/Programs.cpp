#include "Programs.h"

#include "tile/Support/Concat.h"
#include "tile/Support/Interruption.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Regex.h"

#include <array>
#include <csignal>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <set>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace tile;
using llvm::SmallVector;
using llvm::StringRef;
namespace sys = llvm::sys;

namespace {

/// A file that has no name, and is on no disk.
class MemoryFile {
public:
  MemoryFile() {
    // Even if this process has closed its own streams, it is above theirs.
    int low = memfd_create("tilewright", MFD_CLOEXEC);
    descriptor = low < 0 ? low : fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (low >= 0)
      close(low);
  }
  MemoryFile(const MemoryFile &) = delete;
  ~MemoryFile() {
    if (descriptor >= 0)
      close(descriptor);
  }

  /// If this fails, `errno` says why.
  bool fill(StringRef bytes) const {
    for (size_t at = 0; at < bytes.size();) {
      ssize_t written = pwrite(descriptor, bytes.data() + at, bytes.size() - at,
                               static_cast<off_t>(at));
      if (written < 0)
        return false;
      at += written;
    }
    return true;
  }

  std::string contents() const {
    std::string bytes(std::max<off_t>(lseek(descriptor, 0, SEEK_END), 0), 0);
    bytes.resize(
        std::max<ssize_t>(pread(descriptor, bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

  int descriptor;
};

/// Standard input, output and error.
using Streams = std::array<MemoryFile, 3>;

} // namespace

/// This process's, but asking malloc for huge pages unless it has been tuned. A
/// program that runs for a moment spends a twentieth of it on page faults.
static std::vector<const char *> childEnvironment() {
  std::vector<const char *> variables;
  for (char **each = environ; each && *each; ++each)
    variables.push_back(*each);
  if (!sys::Process::GetEnv("GLIBC_TUNABLES"))
    variables.push_back("GLIBC_TUNABLES=glibc.malloc.hugetlb=1:"
                        "glibc.malloc.top_pad=67108864");
  variables.push_back(nullptr);
  return variables;
}

/// Returns the child, or a negated error number. It leads a process group, so a
/// terminal's Ctrl-C is this process's to handle, and a wrapper script can be
/// killed with its children. `posix_spawn` cannot tie it to its parent's life.
static pid_t spawn(const char *const *command, const char *const *environment,
                   const Streams &streams) {
  volatile int error = 0;
  // NOLINTNEXTLINE(bugprone-unsafe-functions)
  pid_t child = vfork();
  if (child == 0) {
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Python ignores this, and ptxas would not notice that a write had failed.
    signal(SIGXFSZ, SIG_DFL);
    for (int i = 0; i < std::ssize(streams); ++i)
      dup2(streams[i].descriptor, i);
    execve(command[0], const_cast<char **>(command),
           const_cast<char **>(environment));
    error = errno;
    _exit(127);
  }
  if (child < 0)
    return -errno;
  if (error)
    waitpid(child, nullptr, 0);
  return error ? -error : child;
}

/// How it ended; all zeros if this process has its children buried unseen.
static siginfo_t waitFor(pid_t child) {
  siginfo_t end{};
  {
    // Until the child is buried, no other process can get its number.
    std::stop_callback killer(stopToken, [child] { kill(-child, SIGKILL); });
    sys::RetryAfterSignal(-1, waitid, P_PID, child, &end, WEXITED | WNOWAIT);
  }
  waitpid(child, nullptr, WNOHANG);
  return end;
}

Result<Program::Outcome> Program::run(llvm::ArrayRef<StringRef> arguments,
                                      StringRef input) const {
  auto cannotRun = [&](int number) {
    return Error{concat("cannot run ", path, ": ", sys::StrError(number)),
                 Error::Kind::System};
  };
  if (isInterrupted())
    return interruption();
  std::vector<std::string> words(arguments.begin(), arguments.end());
  std::vector<const char *> command = {path.c_str()};
  for (const std::string &word : words)
    command.push_back(word.c_str());
  command.push_back(nullptr);

  Streams streams;
  auto isMissing = [](const MemoryFile &file) { return file.descriptor < 0; };
  if (llvm::any_of(streams, isMissing) || !streams[0].fill(input))
    return cannotRun(errno);
  pid_t child = spawn(command.data(), childEnvironment().data(), streams);
  if (child < 0)
    return cannotRun(-child);

  siginfo_t end = waitFor(child);
  if (isInterrupted())
    return interruption();
  std::string output = streams[1].contents();
  std::string log = StringRef(streams[2].contents()).trim().str();
  if (end.si_code == CLD_KILLED || end.si_code == CLD_DUMPED)
    return Error{concat(path, " was ended by a signal: ",
                        strsignal(end.si_status), log.empty() ? "" : "\n", log),
                 Error::Kind::System};
  if (end.si_status == 0 && output.empty())
    return Error{concat(path, " wrote nothing", log.empty() ? "" : "\n", log),
                 Error::Kind::System};
  return Outcome{end.si_status == 0, std::move(output), std::move(log)};
}

std::vector<std::string> tile::searchPath() {
  std::string path = sys::Process::GetEnv("PATH").value_or("");
  SmallVector<StringRef> entries;
  llvm::SplitString(path, entries, ":");
  return {entries.begin(), entries.end()};
}

Result<Program> Program::at(const std::string &path, StringRef marker) {
  // One that has answered is not asked again.
  static std::mutex mutex;
  static std::map<std::string, Program> known;
  if (std::scoped_lock lock(mutex); known.contains(path))
    return known.at(path);

  Result<Outcome> asked = Program{path}.run({"--version"});
  if (!asked)
    return asked.error();
  StringRef numbers = StringRef(asked->output).split(marker).second;
  unsigned major = 0, minor = 0;
  if (!asked->succeeded || numbers.consumeInteger(10, major) ||
      (numbers.consume_front(".") && numbers.consumeInteger(10, minor)))
    return Error{concat(path, " does not tell its version:\n", asked->output,
                        asked->log),
                 Error::Kind::System};
  Program program{path, asked->output, llvm::VersionTuple(major, minor)};
  std::scoped_lock lock(mutex);
  known.try_emplace(path, program);
  return program;
}

Result<std::vector<Program>>
tile::findPrograms(llvm::ArrayRef<std::string> directories, StringRef name,
                   StringRef marker, unsigned oldest) {
  std::vector<Program> programs;
  std::optional<Error> trouble;
  std::set<sys::fs::UniqueID> seen;
  for (const std::string &directory : directories) {
    std::string path = (directory + "/" + name).str();
    if (sys::fs::UniqueID file; !sys::fs::can_execute(path) ||
                                sys::fs::getUniqueID(path, file) ||
                                !seen.insert(file).second)
      continue;
    Result<Program> program = Program::at(path, marker);
    if (!program)
      trouble = trouble.value_or(program.error());
    else if (program->release.getMajor() >= oldest)
      programs.insert(std::ranges::upper_bound(programs, program->release,
                                               std::greater(),
                                               &Program::release),
                      *program);
  }
  if (programs.empty() && trouble)
    return *trouble;
  return programs;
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
