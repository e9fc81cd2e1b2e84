// libamdhip64, opened on demand.
#pragma once

#include "Api.h"
#include "tile/Support/Result.h"

#include <string_view>

namespace tile::hip {

struct Library {
  /// Opens and starts HIP.
  static Result<Library> open();

  /// "cannot `action`: " and HIP's reason. HIP then forgets the failure, which
  /// PyTorch would otherwise take for that of its own next kernel.
  Error explain(api::Code code, std::string_view action) const;

  Status check(api::Code code, std::string_view action) const {
    return code == api::success ? Status(Success{}) : explain(code, action);
  }

  /// Calls a function that would otherwise spoil the capture of a graph.
  template <typename Function, typename... Arguments>
  api::Code relaxed(Function function, Arguments... arguments) const {
    api::CaptureMode mode = api::CaptureMode::Relaxed;
    hipThreadExchangeStreamCaptureMode(&mode);
    api::Code code = function(arguments...);
    hipThreadExchangeStreamCaptureMode(&mode);
    return code;
  }

  /// 10,000,000 * major + 100,000 * minor + the build's number.
  int version = 0;

#define TILE_DECLARE(result, symbol, ...)                                      \
  result (*symbol)(__VA_ARGS__) = nullptr;
  TILE_HIP_FUNCTIONS(TILE_DECLARE)
  TILE_HIP_USER_OBJECT_FUNCTIONS(TILE_DECLARE)
#undef TILE_DECLARE
};

} // namespace tile::hip
