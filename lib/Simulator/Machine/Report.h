// How the simulator says what went wrong:
//
//   shared-memory race: byte 4 of the partials is accessed by two threads with
//   no barrier between them
//     softmax.py:12:9: store by thread 32 (consumer) of block 0
//     softmax.py:12:9: load by thread 0 (consumer) of block 0
#pragma once

#include "Machine.h"

#include "tile/Support/Concat.h"

#include <new>
#include <string>
#include <type_traits>

namespace tile::sim {

/// Thrown by the models, and caught where the kernel's code calls them.
struct Fault {
  std::string message;
};

/// Runs `action`. If it fails, makes that the grid's error and returns false.
template <typename Action>
bool catchFaults(Grid &grid, Action action) {
  try {
    action();
    return true;
  } catch (Fault &fault) {
    grid.error = {std::move(fault.message), Error::Kind::Simulation};
  } catch (const std::bad_alloc &) {
    grid.error = {"the simulator is out of memory", Error::Kind::System};
  }
  return false;
}

class Report {
public:
  explicit Report(const char *kind) : text(std::string(kind) + ": ") {}

  template <typename... Parts>
  Report &say(const Parts &...parts) {
    text += concat(parts...);
    return *this;
  }

  /// Each adds a line. A thread is cited at its current instruction.
  Report &cite(const Thread &thread);
  Report &cite(const Grid &grid, const Access &access);
  /// Starts a line with the instruction's place in the source, and its name.
  Report &at(const Grid &grid, const Instruction &instruction);

  [[noreturn]] void raise() { throw Fault{std::move(text)}; }

private:
  std::string text;
};

/// For operands that the hardware refuses, or leaves undefined.
template <typename... Parts>
[[noreturn]] void failInvalid(const Thread &thread, const Parts &...parts) {
  Report("invalid instruction").say(parts...).cite(thread).raise();
}

/// Says what each thread that has not exited is waiting for.
[[noreturn]] void failDeadlock(const Grid &grid);

/// Null if the kernel names no role for the thread.
const Role *roleOf(const Grid &grid, int thread);

std::string describeThreads(const Grid &grid, uint32_t block, int first,
                            int last);
std::string describeShared(const Grid &grid, uint32_t offset);
std::string describeGlobal(const Grid &grid, uint64_t address);
std::string describeMBarrier(const Grid &grid, uint32_t offset);

} // namespace tile::sim
