// The text of `tile.print`, as the host writes it.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <string_view>

namespace tile {

/// As many as CUDA's printf takes.
inline constexpr size_t mostPrintedValues = 32;

/// `text` as C's printf takes it, for values of 64 bits.
inline std::string formatForPrintf(std::string_view text) {
  std::string format;
  bool isEscaped = false;
  for (char character : text) {
    if (isEscaped && (character == 'd' || character == 'u'))
      format += "ll";
    format += character;
    isEscaped = !isEscaped && character == '%';
  }
  return format;
}

/// Writes `text` in one piece, with the next of `words` read as a signed or an
/// unsigned integer or a double at each `%d`, `%u` and `%g`.
inline void printText(std::string_view text, std::span<const uint64_t> words) {
  std::string line;
  auto word = words.begin();
  for (size_t at = 0; at < text.size(); ++at) {
    bool isEscape = text[at] == '%' && at + 1 < text.size();
    at += isEscape ? 1 : 0;
    if (!isEscape || text[at] == '%' || word == words.end()) {
      line += text[at];
    } else if (text[at] == 'g') {
      std::array<char, 32> digits{};
      std::snprintf(digits.data(), digits.size(), "%g",
                    std::bit_cast<double>(*word++));
      line += digits.data();
    } else {
      line += text[at] == 'u' ? std::to_string(*word)
                              : std::to_string(static_cast<int64_t>(*word));
      ++word;
    }
  }
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
}

} // namespace tile
