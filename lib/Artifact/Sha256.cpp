#include "tile/Artifact/Sha256.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace {

using State = std::array<uint32_t, 8>;
constexpr size_t blockBytes = 64;

/// The first 32 fractional bits of the square and cube roots of the first
/// primes. A double holds them with 18 bits to spare.
struct Constants {
  State initial{};
  std::array<uint32_t, 64> rounds{};

  Constants() {
    auto fraction = [](double root) {
      return static_cast<uint32_t>(std::ldexp(root - std::floor(root), 32));
    };
    size_t found = 0;
    for (int number = 2; found < rounds.size(); ++number) {
      int divisor = 2;
      while (number % divisor != 0)
        ++divisor;
      if (divisor != number)
        continue;
      if (found < initial.size())
        initial[found] = fraction(std::sqrt(number));
      rounds[found++] = fraction(std::cbrt(number));
    }
  }
};

} // namespace

static void absorb(State &state, const char *block, const Constants &table) {
  using std::rotr;
  std::array<uint32_t, 64> words{};
  for (size_t i = 0; i < blockBytes; ++i)
    words[i / 4] = words[i / 4] << 8 | static_cast<uint8_t>(block[i]);
  for (size_t i = 16; i < words.size(); ++i) {
    uint32_t far = words[i - 15], near = words[i - 2];
    words[i] = words[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) +
               words[i - 7] + (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
  }

  State working = state;
  for (size_t i = 0; i < words.size(); ++i) {
    auto [a, b, c, d, e, f, g, h] = working;
    uint32_t first = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                     ((e & f) ^ (~e & g)) + table.rounds[i] + words[i];
    uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) +
                      ((a & b) ^ (a & c) ^ (b & c));
    working = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i)
    state[i] += working[i];
}

std::string tile::sha256(std::string_view bytes) {
  static const Constants table;
  State state = table.initial;
  uint64_t bits = uint64_t{8} * bytes.size();
  for (; bytes.size() >= blockBytes; bytes.remove_prefix(blockBytes))
    absorb(state, bytes.data(), table);

  std::string tail = std::string(bytes) + '\x80';
  while (tail.size() % blockBytes != blockBytes - sizeof(bits))
    tail += '\0';
  for (int shift = 56; shift >= 0; shift -= 8)
    tail += static_cast<char>(bits >> shift);
  for (size_t start = 0; start < tail.size(); start += blockBytes)
    absorb(state, &tail[start], table);

  std::string digits;
  for (uint32_t word : state)
    for (int shift = 28; shift >= 0; shift -= 4)
      digits += "0123456789abcdef"[word >> shift & 15];
  return digits;
}
