// What the simulator knows of each chip. It does not ask the compiler's
// `Target`, so that a mistake in one shows against the other.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tile::sim {

inline constexpr int mostLanes = 64;

/// A bit for each lane of a warp.
using Lanes = uint64_t;

struct Chip {
  enum class Family : uint8_t { Nvidia, Cdna3, Cdna4 };

  bool isAmd() const { return family != Family::Nvidia; }

  std::string name;
  Family family = Family::Nvidia;
  int lanesPerWarp = 0;
  /// The most that a block can have.
  int sharedBytes = 0;
};

Chip chipNamed(std::string_view target);

} // namespace tile::sim
