// What a driver learns from the code that it loads.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tile::standin {

/// For each kernel, the size of each parameter.
using Entries = std::map<std::string, std::vector<size_t>>;

bool isCubin(const void *image);

/// Reads a cubin or PTX. There is no result if it is neither.
std::optional<Entries> readImage(const void *image);

} // namespace tile::standin
