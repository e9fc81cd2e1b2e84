// The table of what each operation means, and the words to write it in.
//
// Most operations work element by element, and a lambda says it all:
//
//   semantics.elementwise<arith::MinUIOp>(
//       [](uint64_t a, uint64_t b) { return std::min(a, b); });
//
// Each parameter's type says how to read that operand: as signed, unsigned or
// a float. The result is narrowed to the operation's type.
#pragma once

#include "Frame.h"

#include "llvm/ADT/STLExtras.h"

#include <tuple>
#include <type_traits>

namespace tile::interpreter {

/// Reads an operand's elements as `T`s.
template <typename T>
class Reader {
public:
  Reader(mlir::Value operand, Frame &frame)
      : elements(frame.tile(operand).begin()),
        mask(std::is_unsigned_v<T> ? Format(operand.getType()).mask() : -1) {}

  T operator[](int64_t index) const {
    if constexpr (std::is_floating_point_v<T>)
      return elements[index].real;
    else
      return elements[index].integer & mask;
  }

private:
  const Element *elements;
  uint64_t mask;
};

/// Computes `result` element by element from its operation's operands.
template <typename Function>
void map(mlir::Value result, Frame &frame, Function function) {
  using Traits = llvm::function_traits<Function>;
  mlir::Operation *op = result.getDefiningOp();
  Tile tile(result.getType());
  std::span<Element> elements = tile;
  [&]<size_t... I>(std::index_sequence<I...>) {
    std::tuple operands = {Reader<typename Traits::template arg_t<I>>(
        op->getOperand(I), frame)...};
    for (size_t i = 0; i < elements.size(); ++i) {
      auto value = function(std::get<I>(operands)[i]...);
      if constexpr (std::is_floating_point_v<decltype(value)>)
        elements[i].real = value;
      else
        elements[i].integer = value;
    }
  }(std::make_index_sequence<Traits::num_args>());
  Format(result.getType()).narrow(elements);
  frame[result] = std::move(tile);
}

class Semantics {
public:
  /// `function(Op, Frame &)` returns a `LogicalResult` if it can fail.
  template <typename Op, typename Function>
  void define(Function function) {
    meanings[mlir::TypeID::get<Op>()] = [=](mlir::Operation *op, Frame &frame) {
      if constexpr (std::is_void_v<decltype(function(Op(op), frame))>) {
        function(Op(op), frame);
        return mlir::success();
      } else {
        return function(Op(op), frame);
      }
    };
  }

  template <typename... Ops, typename Function>
  void elementwise(Function function) {
    (defineElementwise(mlir::TypeID::get<Ops>(), function), ...);
  }

  const Meaning *find(mlir::Operation *op) const {
    auto found = meanings.find(op->getName().getTypeID());
    return found == meanings.end() ? nullptr : &found->second;
  }

private:
  template <typename Function>
  void defineElementwise(mlir::TypeID id, Function function) {
    meanings[id] = [=](mlir::Operation *op, Frame &frame) {
      map(op->getResult(0), frame, function);
      return mlir::success();
    };
  }

  llvm::DenseMap<mlir::TypeID, Meaning> meanings;
};

// Each has a source file of its own.
void defineArith(Semantics &semantics);
void defineMath(Semantics &semantics);
void defineControlFlow(Semantics &semantics);
void defineGrids(Semantics &semantics);
void defineMemory(Semantics &semantics);
void defineShapes(Semantics &semantics);
void defineCompute(Semantics &semantics);
void defineFormats(Semantics &semantics);
void defineCudaCalls(Semantics &semantics);
void defineRoles(Semantics &semantics);

} // namespace tile::interpreter
