#include "Artifacts.h"

#include "tile/Artifact/Format.h"

using namespace tile;
using namespace tile::capi;

TileArtifact *capi::wrap(std::shared_ptr<const Artifact> artifact) {
  return new TileArtifact{Executable(std::move(artifact))};
}

static const Artifact &unwrap(const TileArtifact *artifact) {
  return artifact->executable.artifact();
}

TileError *tileArtifactLoad(const char *path, TileArtifact **artifact) {
  return enter(artifact, {{"path", path}},
               [&] { return adopt(loadArtifact(path)); });
}

TileError *tileArtifactDeserialize(const void *bytes, size_t size,
                                   const char *name, TileArtifact **artifact) {
  return enter(artifact, {{"bytes", bytes, size}, {"name", name}}, [&] {
    return adopt(deserialize({static_cast<const char *>(bytes), size}, name));
  });
}

void tileArtifactDestroy(TileArtifact *artifact) { delete artifact; }

TileError *tileArtifactSave(const TileArtifact *artifact, const char *path) {
  return enter({{"artifact", artifact}, {"path", path}},
               [&] { return saveArtifact(unwrap(artifact), path); });
}

TileError *tileArtifactSerialize(const TileArtifact *artifact, void *bytes,
                                 size_t capacity, size_t *size) {
  return enter(size, {{"artifact", artifact}, {"bytes", bytes, capacity}}, [&] {
    std::string file = serialize(unwrap(artifact));
    if (file.size() <= capacity)
      file.copy(static_cast<char *>(bytes), file.size());
    return file.size();
  });
}

const char *tileArtifactName(const TileArtifact *artifact) {
  return artifact ? unwrap(artifact).name.c_str() : nullptr;
}

const char *tileArtifactTarget(const TileArtifact *artifact) {
  return artifact ? unwrap(artifact).target.c_str() : nullptr;
}

const char *tileArtifactAssembly(const TileArtifact *artifact) {
  return artifact ? unwrap(artifact).assembly.c_str() : nullptr;
}

const TileSignature *tileArtifactSignature(const TileArtifact *artifact) {
  return artifact ? wrap(unwrap(artifact).plan.signature) : nullptr;
}

size_t tileArtifactRemarkCount(const TileArtifact *artifact) {
  return artifact ? unwrap(artifact).remarks.size() : 0;
}

const char *tileArtifactRemark(const TileArtifact *artifact, size_t index) {
  return index < tileArtifactRemarkCount(artifact)
             ? unwrap(artifact).remarks[index].c_str()
             : nullptr;
}
