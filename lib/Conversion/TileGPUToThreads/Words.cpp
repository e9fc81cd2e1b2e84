#include "tile/Conversion/TileGPUToThreads/Words.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;
using namespace tile::threads;

static constexpr int64_t wordBits = 32;

static int64_t widthOf(Type element) { return element.getIntOrFloatBitWidth(); }

std::optional<WordPlace> threads::placeOf(ThreadBuilder &builder,
                                          Value element) {
  auto extract = element.getDefiningOp<LLVM::ExtractElementOp>();
  APInt index;
  if (!extract || !matchPattern(extract.getPosition(), m_ConstantInt(&index)))
    return std::nullopt;
  int64_t width = widthOf(element.getType());
  int64_t bit = index.getSExtValue() * width;
  int64_t total = extract.getVector().getType().getNumElements() * width;
  if (total % wordBits != 0)
    return std::nullopt;

  // Beside the vector, each word is made once for all who ask.
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointAfterValue(extract.getVector());
  Type word = builder.getI32Type();
  if (total == wordBits)
    return WordPlace{
        builder.createOrFold<LLVM::BitcastOp>(word, extract.getVector()), bit};
  Value words = builder.make<LLVM::BitcastOp>(
      VectorType::get(total / wordBits, word), extract.getVector());
  return WordPlace{
      builder.make<LLVM::ExtractElementOp>(words, builder.i32(bit / wordBits)),
      bit % wordBits};
}

/// Whether the elements were taken in order from one vector.
static bool areNeighbours(ValueRange elements) {
  auto first = elements.front().getDefiningOp<LLVM::ExtractElementOp>();
  APInt start, index;
  return first && matchPattern(first.getPosition(), m_ConstantInt(&start)) &&
         llvm::all_of(llvm::enumerate(elements), [&](auto each) {
           auto extract =
               each.value().template getDefiningOp<LLVM::ExtractElementOp>();
           return extract && extract.getVector() == first.getVector() &&
                  matchPattern(extract.getPosition(), m_ConstantInt(&index)) &&
                  index == start + each.index();
         });
}

Values threads::wordsOf(ThreadBuilder &builder, ValueRange elements) {
  Type element = elements.front().getType();
  size_t count = wordBits / widthOf(element);
  Values words;
  for (size_t first = 0; first < elements.size(); first += count) {
    Values own = elements.drop_front(first).take_front(count);
    if (own.size() == count && areNeighbours(own))
      if (auto place = placeOf(builder, own.front());
          place && place->bit == 0) {
        words.push_back(place->word);
        continue;
      }
    if (own.size() < count)
      own.resize(count,
                 builder.make<arith::ConstantOp>(builder.getZeroAttr(element)));
    words.push_back(builder.createOrFold<LLVM::BitcastOp>(builder.getI32Type(),
                                                          builder.gather(own)));
  }
  return words;
}

Values threads::elementsIn(ThreadBuilder &builder, Value word, Type element) {
  return builder.scatter(builder.make<LLVM::BitcastOp>(
      VectorType::get(wordBits / widthOf(element), element), word));
}

Value threads::pickBytes(ThreadBuilder &builder, Value a, Value b,
                         std::array<int32_t, 4> bytes) {
  Type vector = VectorType::get(bytes.size(), builder.getI8Type());
  Value first = builder.make<LLVM::BitcastOp>(vector, a);
  Value second = builder.make<LLVM::BitcastOp>(vector, b);
  return builder.make<LLVM::BitcastOp>(
      a.getType(), builder.make<LLVM::ShuffleVectorOp>(first, second, bytes));
}

std::array<Value, 2> threads::zip(ThreadBuilder &builder, Value a, Value b,
                                  int64_t unitBytes) {
  if (unitBytes == 1)
    return {pickBytes(builder, a, b, {0, 4, 1, 5}),
            pickBytes(builder, a, b, {2, 6, 3, 7})};
  return {pickBytes(builder, a, b, {0, 1, 4, 5}),
          pickBytes(builder, a, b, {2, 3, 6, 7})};
}

Values threads::mapPairs(ThreadBuilder &builder, ValueRange elements,
                         function_ref<Value(Value, Value)> convert) {
  Values results;
  for (size_t first = 0; first < elements.size(); first += 2) {
    ValueRange pair = elements.drop_front(first).take_front(2);
    results.append(builder.scatter(convert(pair.front(), pair.back())));
  }
  results.truncate(elements.size());
  return results;
}
