// Formulas that build IR.
//
//   Term x(builder, value);
//   select(x < 0, -x, fma(x, x, 1))
//
// emits a comparison, a negation, an FMA and a select, on scalars or on tiles
// as `value` is. A literal becomes a constant of the type of the terms beside
// it. Integers are signed, except where a function's name says otherwise.
#pragma once

#include "tile/Dialect/Tile/IR/Ops.h"

#include "mlir/IR/Builders.h"

#include <concepts>
#include <variant>

namespace tile::expansion {

class Term {
public:
  Term(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), content(value) {}
  Term(double literal) : content(literal) {}
  Term(std::integral auto literal) : content(static_cast<int64_t>(literal)) {}

  mlir::Value value() const { return std::get<mlir::Value>(content); }
  mlir::Type type() const { return value().getType(); }
  mlir::Type element() const { return mlir::getElementTypeOrSelf(type()); }
  bool isFloat() const { return mlir::isa<mlir::FloatType>(element()); }
  int width() const { return element().getIntOrFloatBitWidth(); }
  /// Of a float: the bits that its significand stores, and its exponent's bias.
  int fractionBits() const;
  int bias() const { return (1 << (width() - fractionBits() - 2)) - 1; }

  /// `other` itself or, if that is a literal, a constant of this term's type.
  Term like(Term other) const;

  /// Another value, to build on at the same place.
  Term beside(mlir::Value other) const { return {*builder, other}; }

  /// Emits an `Op` at the place where this term was made.
  template <typename Op, typename... Arguments>
  Term emit(Arguments... arguments) const {
    return {*builder, Op::create(*builder, arguments...)};
  }

  /// Converts each element with the cast `Op`.
  template <typename Op>
  Term to(mlir::Type element) const {
    auto tile = mlir::dyn_cast<mlir::ShapedType>(type());
    return emit<Op>(tile ? tile.clone(element) : element, value());
  }
  mlir::Type integerType(int width) const {
    return builder->getIntegerType(width);
  }

  bool isLiteral() const { return builder == nullptr; }

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  std::variant<mlir::Value, double, int64_t> content;
};

/// Emits `Op` on operands of one type, at least one of which is no literal.
template <typename Op, typename... Terms>
Term apply(Terms... operands) {
  std::array<Term, sizeof...(Terms)> terms = {operands...};
  Term model = *llvm::find_if_not(terms, std::mem_fn(&Term::isLiteral));
  return model.emit<Op>(model.like(operands).value()...);
}

Term operator+(Term a, Term b);
Term operator-(Term a, Term b);
Term operator*(Term a, Term b);
Term operator/(Term a, Term b);
Term operator-(Term a);

Term operator&(Term a, Term b);
Term operator|(Term a, Term b);
Term operator^(Term a, Term b);
Term operator<<(Term a, Term b);
Term operator>>(Term a, Term b);
Term shiftRightUnsigned(Term a, Term b);

/// As in C++, only `!=` holds for a NaN. The left operand is no literal.
Term operator<(Term a, Term b);
Term operator>(Term a, Term b);
Term operator>=(Term a, Term b);
Term operator==(Term a, Term b);
Term operator!=(Term a, Term b);
Term lessUnsigned(Term a, Term b);

Term select(Term condition, Term yes, Term no);
/// Of floats. NaN passes through.
Term clamp(Term x, double least, double most);
Term fma(Term a, Term b, Term c);
Term abs(Term x);
Term copysign(Term magnitude, Term sign);
Term approx(Approximation function, Term x);

Term bitsOf(Term real);
Term fromBits(Term bits, mlir::Type element);

} // namespace tile::expansion
