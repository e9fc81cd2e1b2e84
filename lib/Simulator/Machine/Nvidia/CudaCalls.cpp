// Functions in CUDA C++, for which their twins stand in.
#include "../Report.h"
#include "Models.h"

#include "tile/Interpreter/Twins.h"

#include <future>

using namespace tile;
using namespace tile::sim;

/// Calls the twin once for all the threads that wait where `first` does.
static void answerAllAt(const Thread &first) {
  Grid &grid = *first.grid;
  uint32_t index = first.instruction->amount;
  const CudaFunction &function = grid.program.cudaFunctions[index];
  std::vector<Thread *> callers;
  std::erase_if(grid.awaitingTwins, [&](Thread *thread) {
    return thread->instruction->amount == index && callers.emplace_back(thread);
  });

  std::vector<Words> arguments(function.parameters.size());
  for (size_t i = 0; i < arguments.size(); ++i)
    for (const Thread *caller : callers)
      arguments[i].push_back(caller->operands[i]);
  // A fiber's stack is too small for other people's code.
  Result<Words> results = std::async(std::launch::async, [&] {
                            return callTwin(function, arguments);
                          }).get();
  if (!results)
    Report("no result").say(results.error().message).cite(first).raise();
  for (size_t i = 0; i < callers.size(); ++i)
    callers[i]->operands[0] = (*results)[i];
}

void sim::callCudaFunction(Thread &thread) {
  // A twin is slow to call and quick for each element, so others may join in.
  std::vector<Thread *> &waiting = thread.grid->awaitingTwins;
  waiting.push_back(&thread);
  thread.yield();
  if (std::ranges::find(waiting, &thread) != waiting.end())
    answerAllAt(thread);
}
