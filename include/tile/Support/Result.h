// Errors as values, for the code that cannot use LLVM's.
#pragma once

#include <string>
#include <utility>
#include <variant>

namespace tile {

struct Error {
  enum class Kind {
    /// The kernel, its arguments or a file are at fault.
    Input,
    /// The machine is: a driver, an assembler, the disk.
    System,
    /// The simulator caught a race, a deadlock or a stray access.
    Simulation,
    /// Tilewright is.
    Bug,
  };

  std::string message;
  Kind kind = Kind::Input;
};

/// A `T`, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return *std::get_if<T>(&state); }
  const T &operator*() const { return *std::get_if<T>(&state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return *std::get_if<Error>(&state); }

private:
  std::variant<T, Error> state;
};

struct Success {};
using Status = Result<Success>;

} // namespace tile
