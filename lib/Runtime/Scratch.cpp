#include "Scratch.h"

#include <algorithm>

using namespace tile;

Result<void *> Pool::lend(size_t index, size_t bytes, bool zeroed,
                          Stream stream) {
  std::vector<Buffer> &buffers = zeroed ? zeroedBuffers : plainBuffers;
  buffers.resize(std::max(buffers.size(), index + 1));
  Buffer &buffer = buffers[index];
  if (buffer.bytes < bytes)
    if (Status grown = grow(buffer, bytes, stream); !grown)
      return grown.error();
  if (zeroed && !buffer.holdsZeros) {
    if (Status cleared = context.clear(buffer.address, buffer.bytes, stream);
        !cleared)
      return cleared.error();
    buffer.holdsZeros = true;
  }
  return buffer.address;
}

Status Pool::grow(Buffer &buffer, size_t bytes, Stream stream) {
  // Growing waits for the stream, so sizes that creep up must not do it often.
  bytes = std::max(bytes, buffer.bytes + buffer.bytes / 2);
  if (buffer.address && captured) {
    outgrown.push_back(buffer.address);
  } else if (buffer.address) {
    if (Status waited = context.synchronize(stream); !waited)
      return waited;
    std::ignore = context.free(buffer.address);
  }
  buffer = {};
  Result<void *> address = context.allocate(bytes);
  if (!address)
    return Error{"the kernel needs scratch memory: " + address.error().message,
                 address.error().kind};
  buffer = {*address, bytes};
  return Success{};
}

void Pool::spoil() {
  for (Buffer &buffer : zeroedBuffers)
    buffer.holdsZeros = false;
}

void Pool::free() {
  for (const auto *buffers : {&plainBuffers, &zeroedBuffers})
    for (const Buffer &buffer : *buffers)
      if (buffer.address)
        std::ignore = context.free(buffer.address);
  for (void *address : outgrown)
    std::ignore = context.free(address);
}

Result<Pool *> Pools::of(Stream stream) {
  Result<std::optional<Context::Capture>> found = context.captureOf(stream);
  if (!found)
    return found.error();
  if (const std::optional<Context::Capture> &capture = *found)
    return ofCapture(*capture, stream);

  Result<uint64_t> id = context.idOf(stream);
  if (!id)
    return id.error();
  std::scoped_lock lock(mutex);
  freeAbandoned();
  return &streams.try_emplace(*id, context, /*captured=*/false).first->second;
}

Result<Pool *> Pools::ofCapture(Context::Capture capture, Stream stream) {
  if (!capture.graph)
    return Error{"the stream's graph capture has failed", Error::Kind::System};
  std::scoped_lock lock(mutex);
  auto [entry, isNew] =
      captures.try_emplace({capture.id, stream}, context, /*captured=*/true);
  Pool *pool = &entry->second;
  if (!isNew)
    return pool;

  // This may not call the driver back, so a later call does the freeing.
  auto abandon = [](void *pool) {
    static_cast<Pool *>(pool)->abandoned = true;
  };
  Status tied = context.whenDestroyed(capture.graph, abandon, pool);
  if (tied)
    return pool;
  captures.erase(entry);
  return tied.error();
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
