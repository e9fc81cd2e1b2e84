// The part of XLA's foreign function interface that Tilewright uses, declared
// here so that building needs no JAX. A test holds it against jaxlib's header.
//
// XLA only ever appends to these structures, so each may stop at the last field
// that is needed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tile::xla {

constexpr int metadataExtension = 1;
constexpr int invalidArgument = 3, internalError = 13;
constexpr int scalarAttribute = 3;
constexpr int int64Type = 5;

struct Extension {
  size_t size;
  int type;
  Extension *next;
};

/// How most structures begin.
struct Header {
  size_t size = 0;
  Extension *extensions = nullptr;
};

struct Version {
  Header header;
  int major, minor;
};

struct Metadata {
  size_t size;
  Version version;
  uint32_t traits;
};

/// A call with this extension asks about the handler, and runs nothing.
struct MetadataRequest {
  Extension extension;
  Metadata *metadata;
};

struct Error;

struct ErrorRequest {
  Header header{sizeof(ErrorRequest)};
  const char *message;
  int code;
};

struct StreamRequest {
  Header header{sizeof(StreamRequest)};
  void *context;
  void *stream = nullptr;
};

struct Api {
  Header header;
  Version version;
  void *internal;
  Error *(*createError)(ErrorRequest *);
  std::array<void *, 3> unused;
  Error *(*getStream)(StreamRequest *);
};

/// Dense and row-major.
struct Buffer {
  Header header;
  int dtype;
  void *data;
  int64_t rank;
  int64_t *shape;
};

struct Buffers {
  Header header;
  int64_t count;
  int *types;
  Buffer **buffers;
};

struct Scalar {
  int dtype;
  void *value;
};

struct Attributes {
  Header header;
  int64_t count;
  int *types;
  void *names;
  void **values;
};

struct CallFrame {
  Header header;
  const Api *api;
  void *context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};

} // namespace tile::xla
