#include "tile/Compiler/ToolProcess.h"

#include "tile/Artifact/Draft.h"
#include "tile/Compiler/Worker.h"
#include "tile/Support/Concat.h"

#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>

using namespace tile;

static llvm::StringRef toolName;

tool::Process::Process(llvm::StringRef name, int &argc, char **&argv)
    : InitLLVM(argc, argv) {
  toolName = name;
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
}

int tool::fail(const Error &error) {
  llvm::errs() << toolName << ": error: " << error.message << "\n";
  return 1;
}

int tool::run(llvm::function_ref<int()> work) {
  Result<int> status = onWorker([work]() -> Result<int> { return work(); });
  return status ? *status : fail(status.error());
}

Result<std::unique_ptr<llvm::MemoryBuffer>>
tool::read(const std::string &path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return Error{concat("cannot read ", path, ": ", file.getError().message())};
  return std::move(*file);
}

static std::error_code print(std::string_view bytes) {
  (llvm::outs() << bytes).flush();
  std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  return error;
}

static std::error_code save(const std::string &path, std::string_view bytes) {
  Draft draft(path);
  llvm::sys::RemoveFileOnSignal(draft.path());
  std::error_code error = draft.write(bytes);
  return error ? error : draft.commit();
}

Status tool::write(const std::string &path, std::string_view bytes) {
  if (std::error_code error = path == "-" ? print(bytes) : save(path, bytes))
    return Error{concat("cannot write ", path, ": ", error.message()),
                 Error::Kind::System};
  return Success{};
}
