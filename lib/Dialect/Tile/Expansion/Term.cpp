#include "Term.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::arith;

namespace tile::expansion {

int Term::fractionBits() const {
  return static_cast<int>(cast<FloatType>(element()).getFPMantissaWidth()) - 1;
}

Term Term::like(Term other) const {
  if (!other.isLiteral())
    return other;
  TypedAttr constant;
  if (const auto *real = std::get_if<double>(&other.content))
    constant = FloatAttr::get(element(), *real);
  else if (int64_t integer = std::get<int64_t>(other.content); isFloat())
    constant = FloatAttr::get(element(), static_cast<double>(integer));
  else
    constant = IntegerAttr::get(element(), APInt(64, integer).trunc(width()));
  if (auto tile = dyn_cast<ShapedType>(type()))
    constant = SplatElementsAttr::get(tile, constant);
  return emit<ConstantOp>(constant);
}

template <typename OnFloats, typename OnIntegers>
static Term either(Term a, Term b) {
  return (a.isLiteral() ? b : a).isFloat() ? apply<OnFloats>(a, b)
                                           : apply<OnIntegers>(a, b);
}

Term operator+(Term a, Term b) { return either<AddFOp, AddIOp>(a, b); }
Term operator-(Term a, Term b) { return either<SubFOp, SubIOp>(a, b); }
Term operator*(Term a, Term b) { return either<MulFOp, MulIOp>(a, b); }
Term operator/(Term a, Term b) { return either<DivFOp, DivSIOp>(a, b); }
Term operator-(Term a) { return a.isFloat() ? apply<NegFOp>(a) : 0 - a; }

Term operator&(Term a, Term b) { return apply<AndIOp>(a, b); }
Term operator|(Term a, Term b) { return apply<OrIOp>(a, b); }
Term operator^(Term a, Term b) { return apply<XOrIOp>(a, b); }
Term operator<<(Term a, Term b) { return apply<ShLIOp>(a, b); }
Term operator>>(Term a, Term b) { return apply<ShRSIOp>(a, b); }
Term shiftRightUnsigned(Term a, Term b) { return apply<ShRUIOp>(a, b); }

static Term compare(CmpFPredicate onFloats, CmpIPredicate onIntegers, Term a,
                    Term b) {
  Value rhs = a.like(b).value();
  return a.isFloat() ? a.emit<CmpFOp>(onFloats, a.value(), rhs)
                     : a.emit<CmpIOp>(onIntegers, a.value(), rhs);
}

Term operator<(Term a, Term b) {
  return compare(CmpFPredicate::OLT, CmpIPredicate::slt, a, b);
}
Term operator>(Term a, Term b) {
  return compare(CmpFPredicate::OGT, CmpIPredicate::sgt, a, b);
}
Term operator>=(Term a, Term b) {
  return compare(CmpFPredicate::OGE, CmpIPredicate::sge, a, b);
}
Term operator==(Term a, Term b) {
  return compare(CmpFPredicate::OEQ, CmpIPredicate::eq, a, b);
}
Term operator!=(Term a, Term b) {
  return compare(CmpFPredicate::UNE, CmpIPredicate::ne, a, b);
}
Term lessUnsigned(Term a, Term b) {
  return a.emit<CmpIOp>(CmpIPredicate::ult, a.value(), a.like(b).value());
}

Term select(Term condition, Term yes, Term no) {
  Term model = yes.isLiteral() ? no : yes;
  return model.emit<SelectOp>(condition.value(), model.like(yes).value(),
                              model.like(no).value());
}

Term clamp(Term x, double least, double most) {
  return apply<MinimumFOp>(apply<MaximumFOp>(x, least), most);
}

Term fma(Term a, Term b, Term c) { return apply<math::FmaOp>(a, b, c); }
Term abs(Term x) { return apply<math::AbsFOp>(x); }

Term copysign(Term magnitude, Term sign) {
  return apply<math::CopySignOp>(magnitude, sign);
}

Term approx(Approximation function, Term x) {
  return x.emit<ApproxOp>(function, x.value());
}

Term bitsOf(Term real) {
  return real.to<BitcastOp>(real.integerType(real.width()));
}

Term fromBits(Term bits, Type element) { return bits.to<BitcastOp>(element); }

} // namespace tile::expansion
