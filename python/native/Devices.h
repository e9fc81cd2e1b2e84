// Python knows a device by one number.
#pragma once

#include "Errors.h"
#include "tile/Runtime/Gpu.h"
#include "tile/Support/Concat.h"

namespace tile::python {

constexpr int host = -1;
/// Its address will tell.
constexpr int unknownGpu = -2;
/// NVIDIA's count from 0.
constexpr int firstAmdGpu = 1 << 16;

inline int numberOf(const Gpu &gpu) {
  return gpu.ordinal() + (gpu.vendor() == Vendor::Amd ? firstAmdGpu : 0);
}

inline Vendor vendorOf(int device) {
  return device >= firstAmdGpu ? Vendor::Amd : Vendor::Nvidia;
}

inline Gpu &gpuNumbered(int device) {
  return *unwrapReleased(Input::Arguments, [&] {
    return Gpu::get(device % firstAmdGpu, vendorOf(device));
  });
}

inline std::string nameOfDevice(int device) {
  if (device < 0)
    return device == host ? "the host" : "a GPU";
  return concat(device >= firstAmdGpu ? "AMD " : "", "GPU ",
                device % firstAmdGpu);
}

} // namespace tile::python
