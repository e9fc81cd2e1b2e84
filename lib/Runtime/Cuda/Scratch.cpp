#include "Scratch.h"

#include "tile/Support/Concat.h"

#include <algorithm>

using namespace tile;
using namespace tile::cuda;

Result<void *> Pool::lend(size_t index, size_t bytes, bool zeroed,
                          api::Handle stream) {
  std::vector<Buffer> &buffers = zeroed ? zeroedBuffers : plainBuffers;
  buffers.resize(std::max(buffers.size(), index + 1));
  Buffer &buffer = buffers[index];
  if (buffer.bytes < bytes)
    if (Status grown = grow(buffer, bytes, stream); !grown)
      return grown.error();
  if (zeroed && !buffer.holdsZeros) {
    if (api::Code code =
            driver.cuMemsetD8Async(buffer.address, 0, buffer.bytes, stream))
      return driver.explain(code, "clear scratch memory");
    buffer.holdsZeros = true;
  }
  return reinterpret_cast<void *>(buffer.address);
}

Status Pool::grow(Buffer &buffer, size_t bytes, api::Handle stream) {
  RelaxedCapture relaxed(driver);
  // Growing waits for the stream, so sizes that creep up must not do it often.
  bytes = std::max(bytes, buffer.bytes + buffer.bytes / 2);
  if (buffer.address && captured) {
    outgrown.push_back(buffer.address);
  } else if (buffer.address) {
    if (api::Code code = driver.cuStreamSynchronize(stream))
      return driver.explain(code, "wait for the stream");
    driver.cuMemFree_v2(buffer.address);
  }
  buffer = {};
  api::Address address = 0;
  if (api::Code code = driver.cuMemAlloc_v2(&address, bytes))
    return driver.explain(code,
                          concat("allocate ", bytes, " bytes of scratch"));
  buffer = {address, bytes};
  return Success{};
}

void Pool::spoil() {
  for (Buffer &buffer : zeroedBuffers)
    buffer.holdsZeros = false;
}

void Pool::free() {
  RelaxedCapture relaxed(driver);
  for (const auto *buffers : {&plainBuffers, &zeroedBuffers})
    for (const Buffer &buffer : *buffers)
      if (buffer.address)
        driver.cuMemFree_v2(buffer.address);
  for (api::Address address : outgrown)
    driver.cuMemFree_v2(address);
}

Result<Pool *> Pools::of(api::Handle stream) {
  api::CaptureStatus status{};
  uint64_t capture = 0;
  api::Handle graph = nullptr;
  if (api::Code code = driver.cuStreamGetCaptureInfo_v2(
          stream, &status, &capture, &graph, nullptr, nullptr))
    return driver.explain(code, "use the stream");
  if (status != api::CaptureStatus::None)
    return ofCapture(capture, graph, stream);

  unsigned long long id = 0;
  if (api::Code code = driver.cuStreamGetId(stream, &id))
    return driver.explain(code, "use the stream");
  std::scoped_lock lock(mutex);
  freeAbandoned();
  return &streams.try_emplace(id, driver, /*captured=*/false).first->second;
}

Result<Pool *> Pools::ofCapture(uint64_t capture, api::Handle graph,
                                api::Handle stream) {
  if (!graph)
    return Error{"the stream's graph capture has failed", Error::Kind::System};
  std::scoped_lock lock(mutex);
  auto [entry, isNew] =
      captures.try_emplace({capture, stream}, driver, /*captured=*/true);
  Pool *pool = &entry->second;
  if (!isNew)
    return pool;

  // The driver calls this when the graph, its instances and their launches are
  // all gone. It may not call the driver back, so a later call does the
  // freeing.
  auto abandon = [](void *pool) {
    static_cast<Pool *>(pool)->abandoned = true;
  };
  api::Handle owner = nullptr;
  api::Code code = driver.cuUserObjectCreate(&owner, pool, abandon, 1,
                                             api::userObjectNoDestructorSync);
  if (code == api::success)
    code = driver.cuGraphRetainUserObject(graph, owner, 1,
                                          api::graphUserObjectMove);
  if (code == api::success)
    return pool;
  captures.erase(entry);
  return driver.explain(code, "give scratch memory to the graph");
}

void Pools::freeAbandoned() {
  for (auto entry = captures.begin(); entry != captures.end();) {
    if (entry->second.abandoned) {
      entry->second.free();
      entry = captures.erase(entry);
    } else {
      ++entry;
    }
  }
}
