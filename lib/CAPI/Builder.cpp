#include "tile/Frontend/Builder.h"

#include "Boundary.h"
#include "tile-c/Compiler.h"

#include <algorithm>
#include <list>

using namespace tile;
using namespace tile::capi;

struct TileBuilder {
  Builder builder;
  Builder::Location location = builder.locate("<builder>", 1, 1);
  std::list<std::string> modules;
};

/// The builder takes a misuse for a bug in the tracer. Here it is the caller's.
template <typename T>
static Result<T> blameCaller(const Result<T> &result) {
  return result ? result : Error{result.error().message};
}

TileError *tileBuilderCreate(TileBuilder **builder) {
  return enter(builder, {}, [] { return new TileBuilder; });
}

void tileBuilderDestroy(TileBuilder *builder) { delete builder; }

TileError *tileBuilderSetLocation(TileBuilder *builder, const char *file,
                                  uint32_t line, uint32_t column) {
  return enter({{"builder", builder}, {"file", file}}, [&] {
    builder->location = builder->builder.locate(file, line, column);
    return Success{};
  });
}

TileError *tileBuilderAddBlock(TileBuilder *builder, TileBlock *block) {
  return enter(block, {{"builder", builder}},
               [&] { return builder->builder.createBlock(); });
}

TileError *tileBuilderAddArgument(TileBuilder *builder, TileBlock block,
                                  const char *type, TileValue *argument) {
  return enter(argument, {{"builder", builder}, {"type", type}}, [&] {
    return blameCaller(
        builder->builder.addArgument(block, type, builder->location));
  });
}

TileError *
tileBuilderAddOperation(TileBuilder *builder, TileBlock block, const char *name,
                        const char *attributes, size_t operandCount,
                        const TileValue *operands, size_t regionCount,
                        const TileBlock *regions, size_t resultCount,
                        const char *const *resultTypes, TileValue *results) {
  if (results)
    std::fill_n(results, resultCount, 0);
  auto add = [&]() -> Status {
    std::span types(resultTypes, resultCount);
    if (std::ranges::count(types, nullptr) != 0)
      return Error{"none of 'resultTypes' may be null"};
    Builder::Operation operation{name,
                                 {operands, operands + operandCount},
                                 {types.begin(), types.end()},
                                 attributes ? attributes : "",
                                 {regions, regions + regionCount}};
    auto values = blameCaller(
        builder->builder.append(block, operation, builder->location));
    if (!values)
      return values.error();
    std::ranges::copy(*values, results);
    return Success{};
  };
  return enter({{"builder", builder},
                {"name", name},
                {"operands", operands, operandCount},
                {"regions", regions, regionCount},
                {"resultTypes", resultTypes, resultCount},
                {"results", results, resultCount}},
               add);
}

TileError *tileBuilderFinish(TileBuilder *builder, TileBlock block,
                             const char **ir) {
  return enter(ir, {{"builder", builder}}, [&]() -> Result<const char *> {
    Result<std::string> text = blameCaller(builder->builder.finish(block));
    if (!text)
      return text.error();
    return builder->modules.emplace_back(std::move(*text)).c_str();
  });
}
