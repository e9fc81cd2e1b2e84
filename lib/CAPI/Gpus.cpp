#include "Artifacts.h"

#include <mutex>
#include <set>

using namespace tile;
using namespace tile::capi;

static Gpu &unwrap(TileGpu *gpu) { return *reinterpret_cast<Gpu *>(gpu); }

static Result<TileGpu *> handleOf(Result<Gpu *> gpu) {
  if (!gpu)
    return gpu.error();
  return reinterpret_cast<TileGpu *>(*gpu);
}

static Result<Vendor> vendorNumbered(int32_t vendor) {
  if (vendor != TileVendorNvidia && vendor != TileVendorAmd)
    return Error{concat("there is no vendor ", vendor)};
  return vendor == TileVendorNvidia ? Vendor::Nvidia : Vendor::Amd;
}

TileError *tileGpuCount(int32_t vendor, int32_t *count) {
  return enter(count, {}, [&] {
    Result<Vendor> known = vendorNumbered(vendor);
    return known ? Gpu::count(*known) : known.error();
  });
}

TileError *tileGpuGet(int32_t vendor, int32_t ordinal, TileGpu **gpu) {
  return enter(gpu, {}, [&] {
    Result<Vendor> known = vendorNumbered(vendor);
    return known ? handleOf(Gpu::get(ordinal, *known)) : known.error();
  });
}

TileError *tileGpuHolding(const TileArguments *arguments, TileGpu **gpu) {
  return enter(gpu, {{"arguments", arguments}},
               [&] { return handleOf(Gpu::holding(arguments->list)); });
}

/// A copy that lasts as long as a GPU does.
static const char *keep(std::string text) {
  static std::mutex mutex;
  static auto &kept = *new std::set<std::string>;
  std::scoped_lock lock(mutex);
  return kept.insert(std::move(text)).first->c_str();
}

TileError *tileGpuOptions(TileGpu *gpu, const char **options) {
  return enter(options, {{"gpu", gpu}}, [&]() -> Result<const char *> {
    Result<std::string> target = unwrap(gpu).target();
    Result<int> sharedBytes = unwrap(gpu).sharedBytesOption();
    if (!target || !sharedBytes)
      return target ? sharedBytes.error() : target.error();
    return keep(concat("target=", *target, " shared_bytes=", *sharedBytes));
  });
}

TileError *tileGpuLoad(TileGpu *gpu, const TileArtifact *artifact) {
  return enter({{"gpu", gpu}, {"artifact", artifact}},
               [&] { return unwrap(gpu).load(artifact->executable); });
}

TileError *tileGpuLaunch(TileGpu *gpu, const TileArtifact *artifact,
                         const TileArguments *arguments, void *stream) {
  return enter({{"gpu", gpu}, {"artifact", artifact}, {"arguments", arguments}},
               [&] {
                 return unwrap(gpu).launch(artifact->executable,
                                           arguments->list, stream);
               });
}

TileError *tileGpuSynchronize(TileGpu *gpu, void *stream) {
  return enter({{"gpu", gpu}}, [&] { return unwrap(gpu).synchronize(stream); });
}

TileError *tileGpuAllocate(TileGpu *gpu, size_t size, void **memory) {
  return enter(memory, {{"gpu", gpu}},
               [&] { return unwrap(gpu).allocate(size); });
}

TileError *tileGpuFree(TileGpu *gpu, void *memory) {
  return enter({{"gpu", gpu}},
               [&] { return memory ? unwrap(gpu).free(memory) : Success{}; });
}

TileError *tileGpuCopy(TileGpu *gpu, void *to, const void *from, size_t size) {
  return enter({{"gpu", gpu}, {"to", to, size}, {"from", from, size}},
               [&] { return unwrap(gpu).copy(to, from, size); });
}
