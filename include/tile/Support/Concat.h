// Building messages, for the code that cannot use LLVM's formatting.
#pragma once

#include <string>
#include <type_traits>

namespace tile {

/// Strings, characters and integers, one after another.
template <typename... Parts>
std::string concat(const Parts &...parts) {
  std::string text;
  auto append = [&]<typename Part>(const Part &part) {
    if constexpr (std::is_integral_v<Part> && !std::is_same_v<Part, char>)
      text += std::to_string(part);
    else
      text += part;
  };
  (append(parts), ...);
  return text;
}

} // namespace tile
