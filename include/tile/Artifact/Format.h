// An artifact as a file. docs/reference/formats.md gives the layout.
#pragma once

#include "tile/Artifact/Artifact.h"
#include "tile/Support/Result.h"

#include <string>
#include <string_view>

namespace tile {

/// Equal artifacts give equal bytes, on any host.
std::string serialize(const Artifact &artifact);

/// Whether `bytes` begin as an artifact does, as far as they go. No text does.
bool startsLikeArtifact(std::string_view bytes);

/// Refuses bytes that are foreign, of another version, truncated or damaged,
/// and a plan that is not valid. Errors call them `fileName`.
Result<Artifact> deserialize(std::string_view bytes, std::string_view fileName);

/// Readers see the old file or the new one, never a part.
Status saveArtifact(const Artifact &artifact, const std::string &path);

Result<Artifact> loadArtifact(const std::string &path);

} // namespace tile
