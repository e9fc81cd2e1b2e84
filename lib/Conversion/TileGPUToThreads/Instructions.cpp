#include "tile/Conversion/TileGPUToThreads/ThreadBuilder.h"

using namespace mlir;
using namespace tile::threads;

Value Instructions::loadOr(ThreadBuilder &builder, const Place &place,
                           Value fill, int64_t count) const {
  return builder.either(
      place.valid,
      [&] { return builder.load(place.address, fill.getType(), count); },
      builder.gather(Values(count, fill)));
}

void Instructions::store(ThreadBuilder &builder, const Place &place,
                         Value run) const {
  builder.when(place.valid, [&] { builder.store(run, place.address); });
}

void Instructions::copyAsync(Builder &, Value, Value, int64_t, Value) const {
  llvm_unreachable("this target's loads all end in registers");
}
