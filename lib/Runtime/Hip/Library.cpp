#include "Library.h"

#include "tile/Support/Concat.h"

#include <cstdlib>
#include <dlfcn.h>
#include <link.h>
#include <vector>

using namespace tile;
using namespace tile::hip;

/// HIP's version counts in these. ROCm 6 is the first that knows gfx942.
static constexpr int perRelease = 10'000'000, oldestRelease = 6;

/// PyTorch brings a copy of its own, and no other knows its streams and memory.
/// So one that the process has loaded comes first.
static std::vector<std::string> candidates() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info *loaded, size_t, void *found) {
        if (std::string_view(loaded->dlpi_name).find("/libamdhip64") !=
            std::string_view::npos)
          static_cast<std::vector<std::string> *>(found)->emplace_back(
              loaded->dlpi_name);
        return 0;
      },
      &paths);
  const char *rocm = std::getenv("ROCM_PATH");
  paths.insert(paths.end(),
               {"libamdhip64.so.7", "libamdhip64.so.6",
                concat(rocm ? rocm : "/opt/rocm", "/lib/libamdhip64.so")});
  return paths;
}

Result<Library> Library::open() {
  void *handle = nullptr;
  for (const std::string &path : candidates())
    if (!handle)
      handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle)
    return Error{concat("there is no AMD driver: ", dlerror()),
                 Error::Kind::System};

  auto tooOld = [](std::string_view fault) {
    return Error{
        concat("HIP ", fault, "; install ROCm ", oldestRelease, " or later"),
        Error::Kind::System};
  };
  Library library;
#define TILE_BIND(result, symbol, ...)                                         \
  library.symbol =                                                             \
      reinterpret_cast<decltype(library.symbol)>(dlsym(handle, #symbol));      \
  if (!library.symbol)                                                         \
    return tooOld("lacks " #symbol);
  TILE_HIP_FUNCTIONS(TILE_BIND)
  TILE_HIP_USER_OBJECT_FUNCTIONS(TILE_BIND)
#undef TILE_BIND

  int &version = library.version;
  library.hipRuntimeGetVersion(&version);
  if (version > 0 && version / perRelease < oldestRelease)
    return tooOld(concat("is of release ", version / perRelease));
  if (api::Code code = library.hipInit(0))
    return library.explain(code, "start the AMD driver");
  return library;
}

Error Library::explain(api::Code code, std::string_view action) const {
  hipGetLastError();
  return {concat("cannot ", action, ": ", hipGetErrorString(code), " (",
                 hipGetErrorName(code), ')'),
          Error::Kind::System};
}
