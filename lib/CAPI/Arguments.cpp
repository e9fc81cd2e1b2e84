#include "Boundary.h"

#include <algorithm>

using namespace tile;
using namespace tile::capi;

size_t tileParameterCount(const TileSignature *signature) {
  return signature
             ? reinterpret_cast<const Signature *>(signature)->parameters.size()
             : 0;
}

/// What `get` says of a parameter, or zero if there is none.
template <typename Get>
static std::invoke_result_t<Get, Parameter>
describe(const TileSignature *signature, size_t index, Get get) {
  if (index >= tileParameterCount(signature))
    return {};
  return get(reinterpret_cast<const Signature *>(signature)->parameters[index]);
}

const char *tileParameterName(const TileSignature *signature, size_t index) {
  return describe(signature, index,
                  [](const Parameter &each) { return each.name.c_str(); });
}

const char *tileParameterDType(const TileSignature *signature, size_t index) {
  // The names are literals, so a null follows each.
  return describe(signature, index, [](const Parameter &each) {
    return &nameOf(each.dtype).front();
  });
}

int32_t tileParameterIsArray(const TileSignature *signature, size_t index) {
  return describe(signature, index,
                  [](const Parameter &each) { return each.isArray; });
}

size_t tileParameterRank(const TileSignature *signature, size_t index) {
  return describe(signature, index,
                  [](const Parameter &each) { return each.rank; });
}

int32_t tileParameterIsWritten(const TileSignature *signature, size_t index) {
  return describe(signature, index,
                  [](const Parameter &each) { return each.written; });
}

TileError *tileArgumentsCreate(TileArguments **arguments) {
  return enter(arguments, {}, [] { return new TileArguments; });
}

void tileArgumentsDestroy(TileArguments *arguments) { delete arguments; }

void tileArgumentsClear(TileArguments *arguments) {
  if (arguments)
    arguments->list.clear();
}

static Status layOutDensely(ArrayView &array) {
  array.strides.resize(array.shape.size());
  int64_t stride = 1;
  for (size_t axis = array.shape.size(); axis-- > 0;) {
    array.strides[axis] = stride;
    if (__builtin_mul_overflow(stride, array.shape[axis], &stride))
      return Error{"a dense array of that shape has 2^63 elements or more"};
  }
  return Success{};
}

TileError *tileArgumentsAddArray(TileArguments *arguments, void *data,
                                 const char *dtype, size_t rank,
                                 const int64_t *shape, const int64_t *strides) {
  return enter(
      {{"arguments", arguments}, {"dtype", dtype}, {"shape", shape, rank}},
      [&]() -> Status {
        std::optional<DType> known = dtypeNamed(dtype);
        if (!known)
          return Error{concat("there is no dtype '", dtype, '\'')};
        ArrayView array{data, *known, {shape, shape + rank}};
        if (!data && std::ranges::count(array.shape, 0) == 0)
          return Error{"'data' must not be null, unless the array is empty"};
        if (strides)
          array.strides.assign(strides, strides + rank);
        else if (Status status = layOutDensely(array); !status)
          return status;
        arguments->list.emplace_back(std::move(array));
        return Success{};
      });
}

template <typename Number>
static TileError *addNumber(TileArguments *arguments, Number value) {
  return enter({{"arguments", arguments}}, [&] {
    arguments->list.emplace_back(value);
    return Success{};
  });
}

TileError *tileArgumentsAddInteger(TileArguments *arguments, int64_t value) {
  return addNumber(arguments, value);
}

TileError *tileArgumentsAddFloat(TileArguments *arguments, double value) {
  return addNumber(arguments, value);
}
