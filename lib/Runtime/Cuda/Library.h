// libcuda, opened on demand.
#pragma once

#include "Api.h"
#include "tile/Support/Result.h"

#include <string_view>

namespace tile::cuda {

struct Library {
  /// Opens and starts the driver.
  static Result<Library> open();

  /// "cannot `action`: " and the driver's reason.
  Error explain(api::Code code, std::string_view action) const;

  Status check(api::Code code, std::string_view action) const {
    return code == api::success ? Status(Success{}) : explain(code, action);
  }

  /// 1000 * major + 10 * minor.
  int version = 0;

#define TILE_DECLARE(symbol, ...) api::Code (*symbol)(__VA_ARGS__) = nullptr;
  TILE_CUDA_FUNCTIONS(TILE_DECLARE)
  TILE_CUDA_LATER_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
};

/// While it lives, this thread may load code and allocate memory without
/// spoiling the capture of a graph.
class RelaxedCapture {
public:
  explicit RelaxedCapture(const Library &library) : library(library) {
    exchange();
  }
  RelaxedCapture(const RelaxedCapture &) = delete;
  ~RelaxedCapture() { exchange(); }

private:
  void exchange() { library.cuThreadExchangeStreamCaptureMode(&mode); }

  const Library &library;
  api::CaptureMode mode = api::CaptureMode::Relaxed;
};

} // namespace tile::cuda
