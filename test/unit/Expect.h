// Expectations on a `tile::Result`, which show the error when they fail.
#pragma once

#include "tile/Support/Result.h"

#include <gtest/gtest.h>

namespace tile {

template <typename T>
testing::AssertionResult succeeds(const Result<T> &result) {
  if (result)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << result.error().message;
}

template <typename T>
testing::AssertionResult failsWith(const Result<T> &result,
                                   std::string_view part) {
  if (result)
    return testing::AssertionFailure() << "it succeeded";
  const std::string &message = result.error().message;
  return testing::AssertionResult(message.find(part) != std::string::npos)
         << "the error is: " << message;
}

} // namespace tile
