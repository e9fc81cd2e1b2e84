#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace tile {

/// The element type of an array or scalar argument. Artifacts store these
/// numbers, so new types go at the end.
enum class DType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Float8E4M3,
  Float8E5M2,
  Float8E4M3Fnuz,
  Float8E5M2Fnuz,
};

struct DTypeInfo {
  /// As NumPy spells it.
  std::string_view name;
  int bytes;
};

inline constexpr std::array<DTypeInfo, 17> dtypeTable = {{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e5m2", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2fnuz", 1},
}};

constexpr std::string_view nameOf(DType dtype) {
  return dtypeTable[static_cast<size_t>(dtype)].name;
}

constexpr int bytesOf(DType dtype) {
  return dtypeTable[static_cast<size_t>(dtype)].bytes;
}

constexpr bool isFloat(DType dtype) {
  return nameOf(dtype).find("float") != std::string_view::npos;
}

constexpr bool isUnsigned(DType dtype) {
  return nameOf(dtype).starts_with("uint");
}

constexpr std::optional<DType> dtypeNamed(std::string_view name) {
  for (size_t i = 0; i < dtypeTable.size(); ++i)
    if (dtypeTable[i].name == name)
      return static_cast<DType>(i);
  return std::nullopt;
}

class DTypeSet {
public:
  constexpr DTypeSet(std::initializer_list<DType> dtypes = {}) {
    for (DType dtype : dtypes)
      members |= bitOf(dtype);
  }

  constexpr bool contains(DType dtype) const { return members & bitOf(dtype); }

  constexpr DTypeSet operator|(DTypeSet other) const {
    other.members |= members;
    return other;
  }

private:
  static constexpr uint32_t bitOf(DType dtype) {
    return 1U << static_cast<int>(dtype);
  }

  uint32_t members = 0;
};

} // namespace tile
