// The part of DLPack 1 through which a library shows its tensors to C, with no
// Python object made on the way. A test holds it against PyTorch.
#pragma once

#include <cstdint>

namespace tile::dlpack {

enum class DeviceType : int32_t { None = 0, Cpu = 1, Cuda = 2, Rocm = 10 };

struct Tensor {
  void *data;
  DeviceType deviceType;
  int32_t ordinal;
  int32_t rank;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t *shape;
  /// In elements.
  const int64_t *strides;
  uint64_t byteOffset;
};

/// What a type's `__dlpack_c_exchange_api__` holds. A function that fails
/// returns -1, with a Python exception set.
struct Exchange {
  static constexpr const char *capsuleName = "dlpack_exchange_api";

  uint32_t major, minor;
  const void *previous;
  void (*allocate)(), (*lend)(), (*adopt)();
  /// It may be null. What it fills in lasts until Python next runs.
  int (*view)(void *object, Tensor *tensor);
  int (*currentStream)(DeviceType type, int32_t ordinal, void **stream);
};

} // namespace tile::dlpack
