// How a failed assertion gets its message out of a GPU.
//
// A kernel that can print is a slow kernel, and one that has trapped leaves the
// GPU's memory unreadable. So the failing thread only writes the assertion's
// number to a word of the host's memory, its artifact's alarm, and then traps.
// Whoever next waits for the GPU is seldom Tilewright, so a thread watches the
// words and prints the message.
#pragma once

#include "Driver.h"

#include <mutex>

namespace tile {

/// The alarms of one GPU.
class Alarms {
public:
  explicit Alarms(Context &context) : context(context) {}

  /// The GPU's address of a new alarm; null if there are no `assertions`, which
  /// must last as long as the process.
  Result<void *> install(const std::vector<std::string> &assertions);

  /// `error`, after the assertions that caused it, if any did.
  Error explain(Error error);

private:
  struct Alarm {
    uint32_t *word;
    const std::vector<std::string> *assertions;
    bool printed = false;

    /// Null until it rings.
    const std::string *message() const;
  };

  void startWatching();
  void printNew();

  Context &context;
  std::mutex mutex;
  std::vector<Alarm> alarms;
  /// The latest page of words, as the host and the GPU address it.
  uint32_t *hostWords = nullptr, *gpuWords = nullptr;
};

} // namespace tile
