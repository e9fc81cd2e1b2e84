// Matches a call's arguments to a kernel's parameters, by Python's rules.
#pragma once

#include "Call.h"
#include "Key.h"

namespace tile::python {

struct BoundCall : Call {
  /// One for each parameter.
  std::vector<pybind11::object> bound;
  /// Equal for two calls that one trace serves, overlap aside.
  pybind11::object key;
  /// See `Key::referents`.
  std::vector<pybind11::object> referents;
};

class Binder {
public:
  /// `constants` names the parameters of `signature`, an `inspect.Signature`,
  /// whose arguments are compile-time values.
  Binder(std::string function, pybind11::handle signature,
         pybind11::handle constants);

  BoundCall bind(const pybind11::tuple &args,
                 const pybind11::dict &kwargs) const;

private:
  struct Formal {
    /// As `inspect.Parameter` numbers them.
    enum class Kind : uint8_t {
      PositionalOnly,
      Either,
      OtherPositionals,
      KeywordOnly,
      OtherKeywords,
    };

    pybind11::object name;
    Kind kind;
    bool isConstant;
    /// Null if it is required.
    pybind11::object fallback;
  };

  std::vector<pybind11::object> match(const pybind11::tuple &args,
                                      const pybind11::dict &kwargs) const;
  void matchKeyword(pybind11::handle name, pybind11::handle value,
                    std::vector<pybind11::object> &bound) const;
  [[noreturn]] void refuse(const std::string &reason) const;

  std::string function;
  std::vector<Formal> formals;
};

} // namespace tile::python
