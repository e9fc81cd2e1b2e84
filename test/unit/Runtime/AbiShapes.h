// For holding the runtime's own declarations of a driver against the vendor's.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

/// A type as the ABI sees it: a size under some pointers. An opaque one has
/// none.
template <typename T>
std::string shapeOf() {
  if constexpr (std::is_pointer_v<T>)
    return shapeOf<std::remove_pointer_t<T>>() + "*";
  else if constexpr (!std::is_function_v<T> && !std::is_void_v<T> &&
                     requires { sizeof(T); })
    return std::to_string(sizeof(T));
  else
    return "opaque";
}

template <typename Return, typename... Parameters>
std::vector<std::string> shapesOf(Return (*)(Parameters...)) {
  return {shapeOf<Return>(), shapeOf<Parameters>()...};
}

#define EXPECT_SAME(ours, theirs)                                              \
  EXPECT_EQ(static_cast<int>(api::ours), static_cast<int>(theirs))
