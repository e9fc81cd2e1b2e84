#include "Driver.h"

#include "tile/Support/Concat.h"

#include <dlfcn.h>

using namespace tile;
using namespace tile::cuda;

static Result<Driver> openDriver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return Error{concat("there is no NVIDIA driver: ", dlerror()),
                 Error::Kind::System};

  Driver driver;
  const char *missing = nullptr;
  auto bind = [&]<typename Function>(Function &function, const char *symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (!function)
      missing = symbol;
  };
#define TILE_BIND(symbol, ...) bind(driver.symbol, #symbol);
  TILE_CUDA_FUNCTIONS(TILE_BIND)
#undef TILE_BIND
  if (missing)
    return Error{concat("the NVIDIA driver lacks ", missing,
                        "; install one for CUDA 12.0 or later"),
                 Error::Kind::System};

  if (api::Code code = driver.cuInit(0))
    return driver.explain(code, "start the NVIDIA driver");
  driver.cuDriverGetVersion(&driver.version);
  return driver;
}

const Result<Driver> &Driver::get() {
  static const Result<Driver> driver = openDriver();
  return driver;
}

Error Driver::explain(api::Code code, std::string_view action) const {
  const char *name = nullptr, *reason = nullptr;
  bool known = cuGetErrorName(code, &name) == api::success &&
               cuGetErrorString(code, &reason) == api::success;
  return {concat("cannot ", action, ": ",
                 known ? concat(reason, " (", name, ')')
                       : concat("CUDA error ", code)),
          Error::Kind::System};
}
