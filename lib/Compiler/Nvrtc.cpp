#include "Nvrtc.h"

#include "Assembler.h"
#include "tile/Support/Concat.h"
#include "tile/Support/Interruption.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"

#include <dlfcn.h>
#include <mutex>

using namespace tile;
namespace sys = llvm::sys;

/// NVRTC_ERROR_COMPILATION.
static constexpr int sourceIsAtFault = 6;

/// By its spelling, since PyPI's NVRTC comes without a `bin`.
static std::string toolkitOf(llvm::StringRef bin) {
  return sys::path::parent_path(bin.rtrim('/')).str();
}

static std::vector<std::string> candidates() {
  if (std::optional<std::string> path =
          sys::Process::GetEnv("TILEWRIGHT_NVRTC"))
    return {*path};
  std::vector<std::string> paths;
  const auto names = {"libnvrtc.so.13", "libnvrtc.so.12"};
  for (const std::string &bin : assemblerDirectories())
    for (const char *lib : {"/lib64/", "/lib/"})
      for (const char *name : names)
        if (std::string path = concat(toolkitOf(bin), lib, name);
            sys::fs::exists(path))
          paths.push_back(path);
  llvm::append_range(paths, names);
  return paths;
}

Result<Nvrtc> Nvrtc::open(const std::string &path) {
  void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (!library)
    return Error{dlerror()};
  auto find = [&]<typename Function>(Function *&function, const char *name) {
    function = reinterpret_cast<Function *>(dlsym(library, name));
    return function != nullptr;
  };
  Nvrtc nvrtc;
  int (*getVersion)(int *, int *) = nullptr;
  int major = 0, minor = 0;
  Dl_info file;
  if (!find(getVersion, "nvrtcVersion") || getVersion(&major, &minor) != 0 ||
      !dladdr(reinterpret_cast<void *>(getVersion), &file) ||
      !find(nvrtc.createProgram, "nvrtcCreateProgram") ||
      !find(nvrtc.destroyProgram, "nvrtcDestroyProgram") ||
      !find(nvrtc.compileProgram, "nvrtcCompileProgram") ||
      !find(nvrtc.getLogSize, "nvrtcGetProgramLogSize") ||
      !find(nvrtc.getLog, "nvrtcGetProgramLog") ||
      !find(nvrtc.getPTXSize, "nvrtcGetPTXSize") ||
      !find(nvrtc.getPTX, "nvrtcGetPTX") ||
      !find(nvrtc.getErrorString, "nvrtcGetErrorString"))
    return Error{path + " is not NVRTC"};
  find(nvrtc.setFlowCallback, "nvrtcSetFlowCallback");
  nvrtc.version = concat(major, '.', minor);

  // NVRTC opens its other half by name alone, which finds one that is loaded.
  std::string directory = sys::path::parent_path(file.dli_fname).str();
  dlopen(concat(directory, "/libnvrtc-builtins.so.", nvrtc.version).c_str(),
         RTLD_LAZY | RTLD_LOCAL);
  for (const char *include : {"/../include", "/../../cuda_runtime/include"})
    if (sys::fs::is_directory(directory + include))
      nvrtc.includeDirectories.push_back(directory + include);
  return nvrtc;
}

Result<const Nvrtc *> Nvrtc::open() {
  static std::mutex mutex;
  static const Nvrtc *opened = nullptr;
  std::scoped_lock lock(mutex);
  std::string reasons;
  for (const std::string &path :
       opened ? std::vector<std::string>() : candidates()) {
    Result<Nvrtc> nvrtc = open(path);
    if (nvrtc) {
      opened = new Nvrtc(std::move(*nvrtc));
      break;
    }
    reasons += "\n  " + nvrtc.error().message;
  }
  if (opened)
    return opened;
  return Error{
      "a function in CUDA C++ needs NVRTC of CUDA 12 or later: run "
      "`pip install nvidia-cuda-nvrtc`, or set CUDA_HOME to a toolkit, "
      "or TILEWRIGHT_NVRTC to the library" +
          reasons,
      Error::Kind::System};
}

Result<std::string> Nvrtc::compile(const std::string &source,
                                   const std::string &fileName,
                                   std::vector<std::string> flags) const {
  auto systemError = [&](int status, const std::string &log = "") {
    return Error{
        concat("NVRTC failed with ", getErrorString(status), '\n', log),
        Error::Kind::System};
  };
  Program *program = nullptr;
  if (int status = createProgram(&program, source.c_str(), fileName.c_str(), 0,
                                 nullptr, nullptr))
    return systemError(status);
  llvm::scope_exit destroy([&] { destroyProgram(&program); });
  auto read = [&](GetSize *getSize, GetText *getText) {
    size_t size = 0;
    getSize(program, &size);
    std::vector<char> text(size + 1);
    getText(program, text.data());
    return std::string(text.data());
  };

  std::stop_token stop = stopToken;
  auto isStopped = [](void *token, void *) -> int {
    return static_cast<std::stop_token *>(token)->stop_requested();
  };
  if (setFlowCallback)
    setFlowCallback(program, isStopped, &stop);
  for (const std::string &directory : includeDirectories)
    flags.push_back("--include-path=" + directory);
  auto pointers = llvm::map_to_vector(
      flags, [](const std::string &flag) { return flag.c_str(); });
  int status =
      compileProgram(program, static_cast<int>(flags.size()), pointers.data());
  if (status == 0)
    return read(getPTXSize, getPTX);
  std::string log = read(getLogSize, getLog);
  return status == sourceIsAtFault ? Error{log} : systemError(status, log);
}
