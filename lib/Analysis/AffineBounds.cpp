// Arithmetic on affine forms, and the search for their bounds.
#include "tile/Analysis/Affine.h"

using namespace tile;

/// How many forms one search may look at.
constexpr int searchBudget = 256;

AffineForm AffineForm::of(AtomId atom) {
  AffineForm form;
  form.terms[atom] = 1;
  return form;
}

Integer AffineForm::coefficient(AtomId atom) const {
  auto term = terms.find(atom);
  return term == terms.end() ? Integer(0) : term->second;
}

AffineForm AffineForm::without(AtomId atom) const {
  AffineForm rest = *this;
  rest.terms.erase(atom);
  return rest;
}

AffineForm AffineForm::operator+(const AffineForm &other) const {
  AffineForm sum = *this;
  sum.constant += other.constant;
  for (const auto &[atom, factor] : other.terms)
    if ((sum.terms[atom] += factor) == 0)
      sum.terms.erase(atom);
  return sum;
}

AffineForm AffineForm::operator-(const AffineForm &other) const {
  return *this + -other;
}

AffineForm AffineForm::operator*(const Integer &factor) const {
  if (factor == 0)
    return 0;
  AffineForm product = *this;
  product.constant *= factor;
  for (auto &term : product.terms)
    term.second *= factor;
  return product;
}

llvm::SmallVector<Quotient> AffineAnalysis::eliminate(const AffineForm &form,
                                                      AtomId id) const {
  Integer factor = form.coefficient(id);
  AffineForm rest = form.without(id);
  const Atom &atom = atoms[id];
  llvm::SmallVector<Quotient> bounds;
  for (const Quotient &bound : factor > 0 ? atom.upper : atom.lower)
    bounds.push_back(
        {rest * bound.divisor + bound.form * factor, bound.divisor});
  int64_t extreme = factor > 0 ? atom.range.max : atom.range.min;
  bounds.push_back({rest + AffineForm(extreme) * factor});
  return bounds;
}

Integer AffineAnalysis::search(const AffineForm &form, int budget) const {
  Integer best = form.constant;
  for (const auto &[id, factor] : form.terms)
    best += factor * (factor > 0 ? atoms[id].range.max : atoms[id].range.min);
  // A lone atom's range is already the outcome of a search.
  if (form.terms.size() < 2 || budget < 1)
    return best;

  const auto &[id, factor] = *form.terms.rbegin();
  const Atom &latest = atoms[id];
  llvm::SmallVector<Quotient> bounds = eliminate(form, id);
  budget = (budget - 1) / static_cast<int>(bounds.size() + latest.cases.size());
  for (const Quotient &bound : bounds)
    best = std::min(best, floorDiv(search(bound.form, budget), bound.divisor));

  std::optional<Integer> worstCase;
  for (const AffineForm &value : latest.cases) {
    Integer bound = search(form.without(id) + value * factor, budget);
    worstCase = std::max(worstCase.value_or(bound), bound);
  }
  return std::min(best, worstCase.value_or(best));
}

Integer AffineAnalysis::upperBound(const AffineForm &form) const {
  return search(form, searchBudget);
}
