#include "Library.h"

#include "tile/Runtime/Gpu.h"
#include "tile/Support/Concat.h"

#include <dlfcn.h>

using namespace tile;
using namespace tile::cuda;

static constexpr int oldestVersion = 12000;
static constexpr const char *fileName = "libcuda.so.1";

std::optional<unsigned> tile::loadedCudaRelease() {
  void *handle = dlopen(fileName, RTLD_LAZY | RTLD_NOLOAD);
  if (!handle)
    return std::nullopt;
  int version = 0;
  if (auto getVersion = reinterpret_cast<decltype(Library::cuDriverGetVersion)>(
          dlsym(handle, "cuDriverGetVersion")))
    getVersion(&version);
  dlclose(handle);
  return version > 0 ? std::optional(version / 1000) : std::nullopt;
}

Result<Library> Library::open() {
  void *handle = dlopen(fileName, RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return Error{concat("there is no NVIDIA driver: ", dlerror()),
                 Error::Kind::System};

  Library library;
  const char *missing = nullptr;
  auto bind = [&]<typename Function>(Function &function, const char *symbol) {
    function = reinterpret_cast<Function>(dlsym(handle, symbol));
    if (!function)
      missing = symbol;
  };
#define TILE_BIND(symbol, ...) bind(library.symbol, #symbol);
  TILE_CUDA_LATER_FUNCTIONS(TILE_BIND)
  missing = nullptr;
  TILE_CUDA_FUNCTIONS(TILE_BIND)
#undef TILE_BIND
  if (library.cuDriverGetVersion)
    library.cuDriverGetVersion(&library.version);
  if (library.version > 0 && library.version < oldestVersion)
    return Error{concat("the NVIDIA driver is for CUDA ",
                        library.version / 1000, '.',
                        library.version % 1000 / 10,
                        "; install one for CUDA 12.0 or later"),
                 Error::Kind::System};
  if (missing)
    return Error{concat("the NVIDIA driver lacks ", missing,
                        "; install one for CUDA 12.0 or later"),
                 Error::Kind::System};

  if (api::Code code = library.cuInit(0)) {
    Error error = library.explain(code, "start the NVIDIA driver");
    if (code == api::notInitialized)
      error.message += "; a process that was forked from one that had used a "
                       "GPU cannot use one itself";
    return error;
  }
  return library;
}

Error Library::explain(api::Code code, std::string_view action) const {
  const char *name = nullptr, *reason = nullptr;
  bool known = cuGetErrorName(code, &name) == api::success &&
               cuGetErrorString(code, &reason) == api::success;
  return {concat("cannot ", action, ": ",
                 known ? concat(reason, " (", name, ')')
                       : concat("CUDA error ", code)),
          Error::Kind::System};
}
