// The inner loops of a matmul: `sums += row @ matrix`, for a row of `depth`
// elements and a row-major matrix of `depth` by `columns`.
#pragma once

#include "Element.h"

namespace tile::interpreter {

void addFloatRow(Element *sums, const Element *row, const Element *matrix,
                 int64_t depth, int64_t columns);
void addIntegerRow(Element *sums, const Element *row, const Element *matrix,
                   int64_t depth, int64_t columns);

} // namespace tile::interpreter
