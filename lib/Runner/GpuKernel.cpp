#include "GpuKernel.h"

#include "tile/Runtime/Facts.h"
#include "tile/Support/Concat.h"
#include "tile/Target/Target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/ScopeExit.h"

#include <map>

using namespace tile;

Result<Gpu *> tile::firstGpuFor(std::string_view target) {
  const Target *chip = findTarget(target);
  if (!chip)
    return Error{concat("there is no target '", target, '\'')};
  return Gpu::get(0, chip->vendor == Target::Vendor::AMD ? Vendor::Amd
                                                         : Vendor::Nvidia);
}

static size_t sizeOf(const ArrayView &array) {
  return bytesOf(array.dtype) * llvm::product_of(array.shape);
}

Status GpuKernel::run(std::span<const Argument> arguments) const {
  // By the host's address, so that an array that is passed twice stays one.
  std::map<void *, void *> copies;
  llvm::scope_exit release([&] {
    for (void *copy : llvm::make_second_range(copies))
      std::ignore = gpu->free(copy);
  });

  std::vector<Argument> onGpu(arguments.begin(), arguments.end());
  for (Argument &argument : onGpu) {
    auto *array = std::get_if<ArrayView>(&argument);
    if (!array || isEmpty(*array))
      continue;
    if (!copies.contains(array->data)) {
      Result<void *> copy = gpu->allocate(sizeOf(*array));
      if (!copy)
        return copy.error();
      copies[array->data] = *copy;
      if (Status sent = gpu->copy(*copy, array->data, sizeOf(*array)); !sent)
        return sent;
    }
    array->data = copies[array->data];
  }

  Status status = gpu->launch(executable, onGpu, /*stream=*/nullptr);
  if (status)
    status = gpu->synchronize(/*stream=*/nullptr);
  for (auto [parameter, argument] :
       llvm::zip(signature().parameters, arguments))
    if (const auto *array = std::get_if<ArrayView>(&argument);
        status && parameter.written && array && !isEmpty(*array))
      status = gpu->copy(array->data, copies[array->data], sizeOf(*array));
  return status;
}
