#include "tile/Interpreter/Twins.h"

#include "tile/Support/Concat.h"

#include <map>
#include <mutex>

using namespace tile;

namespace {
struct Registry {
  std::mutex mutex;
  std::map<CudaFunction, Twin> twins;
};
} // namespace

/// Never destroyed, since a twin may belong to an interpreter that has gone.
static Registry &registry() {
  static Registry &registry = *new Registry;
  return registry;
}

void tile::defineTwin(const CudaFunction &function, Twin twin) {
  std::scoped_lock lock(registry().mutex);
  // The old twin dies with the parameter, outside the lock.
  registry().twins[function].swap(twin);
}

static Twin findTwin(const CudaFunction &function) {
  std::scoped_lock lock(registry().mutex);
  auto found = registry().twins.find(function);
  return found == registry().twins.end() ? nullptr : found->second;
}

Result<Words> tile::callTwin(const CudaFunction &function,
                             std::span<const Words> arguments) {
  Twin twin = findTwin(function);
  if (!twin)
    return Error{concat("'", function.name,
                        "' is written in CUDA C++, and has no twin to run on "
                        "the CPU; define one with tw.cuda_function or "
                        "tile::defineTwin")};
  Result<Words> results = twin(arguments);
  if (results && results->size() == arguments.front().size())
    return results;
  return Error{concat("the twin of '", function.name, "' failed: ",
                      results
                          ? concat("it gave ", results->size(), " results for ",
                                   arguments.front().size(), " elements")
                          : results.error().message)};
}
