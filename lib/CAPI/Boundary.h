// What stands behind the C interface's handles, and how a call crosses it.
#pragma once

#include "tile-c/Runtime.h"
#include "tile/Runtime/Gpu.h"
#include "tile/Support/Concat.h"

#include <exception>
#include <type_traits>

struct TileArguments {
  std::vector<tile::Argument> list;
};

namespace tile::capi {

// The runtime's library makes these for the compiler's, and frees them.
TILE_API TileError *wrap(Error::Kind kind, const char *message) noexcept;
TILE_API TileArtifact *wrap(std::shared_ptr<const Artifact> artifact);

inline const TileSignature *wrap(const Signature &signature) {
  return reinterpret_cast<const TileSignature *>(&signature);
}

/// A parameter that must not be null.
struct Needed {
  const char *name;
  bool isGiven;

  Needed(const char *name, const void *pointer, size_t count = 1)
      : name(name), isGiven(pointer || count == 0) {}
};

/// Runs `work`, which returns a `Status`, and lets no exception reach C.
template <typename Work>
TileError *enter(std::initializer_list<Needed> needs, Work work) noexcept {
  try {
    for (const Needed &need : needs)
      if (!need.isGiven)
        return wrap(Error::Kind::Input,
                    concat('\'', need.name, "' must not be null").c_str());
    Status status = work();
    return status ? nullptr
                  : wrap(status.error().kind, status.error().message.c_str());
  } catch (const std::exception &exception) {
    return wrap(Error::Kind::System, exception.what());
  }
}

/// Likewise for work that returns a `Result`, whose value goes to `result`.
template <typename T, typename Work>
TileError *enter(T *result, std::initializer_list<Needed> needs,
                 Work work) noexcept {
  if (!result)
    return wrap(Error::Kind::Input,
                "the place for the result must not be null");
  *result = {};
  return enter(needs, [&]() -> Status {
    Result<T> value = work();
    if (!value)
      return value.error();
    *result = *value;
    return Success{};
  });
}

inline Result<TileArtifact *> adopt(Result<Artifact> artifact) {
  if (!artifact)
    return artifact.error();
  return wrap(std::make_shared<const Artifact>(std::move(*artifact)));
}

} // namespace tile::capi
