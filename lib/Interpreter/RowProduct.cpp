#include "RowProduct.h"

using namespace tile;
using namespace tile::interpreter;

#if defined(__x86_64__) && defined(__GLIBC__)
#define TILE_WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define TILE_WIDE_VECTORS
#endif

/// Four terms to each pass over the sums keep the multipliers busy.
TILE_WIDE_VECTORS static void addFloats(Element *__restrict sums,
                                        const Element *row,
                                        const Element *matrix, int64_t depth,
                                        int64_t columns) {
  auto term = [&](int64_t k, int64_t n) {
    return row[k].real * matrix[k * columns + n].real;
  };
  int64_t k = 0;
  for (; k + 4 <= depth; k += 4)
    for (int64_t n = 0; n < columns; ++n)
      sums[n].real +=
          (term(k, n) + term(k + 1, n)) + (term(k + 2, n) + term(k + 3, n));
  for (; k < depth; ++k)
    for (int64_t n = 0; n < columns; ++n)
      sums[n].real += term(k, n);
}

void interpreter::addFloatRow(Element *sums, const Element *row,
                              const Element *matrix, int64_t depth,
                              int64_t columns) {
  addFloats(sums, row, matrix, depth, columns);
}

void interpreter::addIntegerRow(Element *sums, const Element *row,
                                const Element *matrix, int64_t depth,
                                int64_t columns) {
  for (int64_t k = 0; k < depth; ++k)
    for (int64_t n = 0; n < columns; ++n)
      sums[n].integer +=
          uint64_t(row[k].integer) * matrix[k * columns + n].integer;
}
