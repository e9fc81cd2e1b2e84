// What is true of a call's arguments, and so which variant of a kernel may
// take them. All of it is cheap enough to work out at every call.
//
// A stride that never moves an access is ignored: that of an axis of extent 1,
// and every stride of an empty array.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Argument.h"
#include "tile/Support/Result.h"

#include <span>

namespace tile {

bool isEmpty(const ArrayView &array);

bool strideMatters(const ArrayView &array, int axis);

/// The strongest facts. The contiguous axis is the last that steps by one
/// element or, failing that, the array's last axis if its stride is ignored.
ArrayFacts factsOf(const ArrayView &array);

/// See `Signature::narrow`.
bool isNarrow(std::span<const Argument> arguments);

/// Of arrays that are not empty. It may say yes where the answer is no.
bool mayOverlap(const ArrayView &first, const ArrayView &second);

/// See `Signature::disjoint`. Of `parameters`, one for each argument, only
/// `written` matters. It may say no where the answer is yes.
bool isDisjoint(std::span<const Argument> arguments,
                std::span<const Parameter> parameters);

/// Whether code compiled for `signature` may run on `arguments`. The error
/// names the parameter.
Status checkArguments(const Signature &signature,
                      std::span<const Argument> arguments);

} // namespace tile
