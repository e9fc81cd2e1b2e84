// What IR text must satisfy before MLIR's parser sees it.
//
// The parser, the printer and every walk recurse once for each level of
// nesting, and no handler can catch an overflowing stack. So depth is measured
// first, in one pass over the text.
#pragma once

#include "tile/Support/Result.h"

#include <string_view>

namespace tile {

/// The most levels of regions, types, attributes and locations together. In
/// text each bracket is a level, as is each operator of an affine map, and an
/// alias is as deep as what it stands for.
inline constexpr size_t nestingLimit = 1000;

/// The error for more, with no location.
Error nestedTooDeeply();

/// The text without its byte order mark. It is refused if it is not UTF-8, is
/// nested too deeply, or has aliases that multiply. Errors call it `name`.
Result<std::string_view> admitSource(std::string_view text,
                                     std::string_view name);

} // namespace tile
