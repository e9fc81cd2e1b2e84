// The integer program of a launch plan, run on one call's arguments.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Runtime/Device.h"

namespace tile {

class Evaluation {
public:
  /// The arguments must satisfy the plan's signature. Scratch has no address
  /// yet, so that the guards can refuse a call before it takes any memory.
  Evaluation(const LaunchPlan &plan, std::span<const Argument> arguments,
             Device &device);

  Status borrowScratch();

  int64_t operator[](PlanValue value) const { return values[value]; }

  const ArrayView &array(size_t index);

private:
  void run();
  int64_t evaluate(const Step &step);

  const LaunchPlan &plan;
  std::span<const Argument> arguments;
  Device &device;
  std::vector<int64_t> values;
  /// Each is laid out at its first use, when the steps have given its shape.
  std::vector<std::optional<ArrayView>> scratch;
};

} // namespace tile
