#include "TensorMaps.h"

using namespace tile;
using namespace tile::cuda;

/// Copies move bits, so only a reducing store cares for more than the size. It
/// adds 64-bit integers as unsigned only.
static api::MapElement elementOf(DType dtype) {
  switch (dtype) {
  case DType::Bool:
  case DType::Int8:
  case DType::UInt8:
  case DType::Float8E4M3:
  case DType::Float8E5M2:
  case DType::Float8E4M3Fnuz:
  case DType::Float8E5M2Fnuz:
    return api::MapElement::UInt8;
  case DType::Int16:
  case DType::UInt16:
    return api::MapElement::UInt16;
  case DType::Int32:
    return api::MapElement::Int32;
  case DType::UInt32:
    return api::MapElement::UInt32;
  case DType::Int64:
  case DType::UInt64:
    return api::MapElement::UInt64;
  case DType::Float16:
    return api::MapElement::Float16;
  case DType::BFloat16:
    return api::MapElement::BFloat16;
  case DType::Float32:
    return api::MapElement::Float32;
  case DType::Float64:
    return api::MapElement::Float64;
  }
  __builtin_unreachable();
}

static api::MapSwizzle swizzleOf(int bytes) {
  using enum api::MapSwizzle;
  return bytes == 128  ? Bytes128
         : bytes == 64 ? Bytes64
         : bytes == 32 ? Bytes32
                       : None;
}

static bool spansUnder(const ResolvedTensorMap &map, uint64_t limit) {
  __int128 bytes = map.strideBytes[0];
  for (int axis = 0; axis < map.rank; ++axis)
    bytes += __int128{map.strideBytes[axis]} * (map.extents[axis] - 1);
  return bytes < limit;
}

api::Code cuda::encode(const Library &library, const ResolvedTensorMap &map,
                       api::EncodedTensorMap &encoded) {
  constexpr std::array<uint32_t, ResolvedTensorMap::maxRank> everyElement = {
      1, 1, 1, 1, 1};
  api::Code code = library.cuTensorMapEncodeTiled(
      &encoded, elementOf(map.dtype), map.rank, map.base, map.extents.data(),
      &map.strideBytes[1], map.box.data(), everyElement.data(),
      api::MapInterleave::None, swizzleOf(map.swizzleBytes),
      api::MapPromotion::Bytes128, api::MapFill::Zero);
  // Drivers up to 13.1 can wrongly set this bit for an array under 128 KiB.
  if (library.version <= 13010 && spansUnder(map, 128 << 10))
    encoded.words[1] &= ~(uint64_t{1} << 21);
  return code;
}
