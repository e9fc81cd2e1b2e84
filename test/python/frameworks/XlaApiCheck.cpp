// Holds our declarations against XLA's. test_jax.py compiles it.
#include "XlaApi.h"

#include <xla/ffi/api/c_api.h>

using namespace tile::xla;

#define SAME(Ours, ours, Theirs, theirs)                                       \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs) &&            \
                sizeof(Ours::ours) == sizeof(Theirs::theirs))

static_assert(XLA_FFI_API_MAJOR == 0);
static_assert(metadataExtension == XLA_FFI_Extension_Metadata);
static_assert(invalidArgument == XLA_FFI_Error_Code_INVALID_ARGUMENT);
static_assert(internalError == XLA_FFI_Error_Code_INTERNAL);
static_assert(scalarAttribute == XLA_FFI_AttrType_SCALAR);
static_assert(int64Type == XLA_FFI_DataType_S64);

using TheirExtension = decltype(XLA_FFI_Metadata_Extension::extension_base);
SAME(Extension, type, TheirExtension, type);
SAME(Header, extensions, XLA_FFI_CallFrame, extension_start);
SAME(Version, major, XLA_FFI_Api_Version, major_version);
SAME(Version, minor, XLA_FFI_Api_Version, minor_version);
SAME(Metadata, version, XLA_FFI_Metadata, api_version);
SAME(Metadata, traits, XLA_FFI_Metadata, traits);
SAME(MetadataRequest, metadata, XLA_FFI_Metadata_Extension, metadata);
SAME(ErrorRequest, message, XLA_FFI_Error_Create_Args, message);
SAME(ErrorRequest, code, XLA_FFI_Error_Create_Args, errc);
SAME(StreamRequest, context, XLA_FFI_Stream_Get_Args, ctx);
SAME(StreamRequest, stream, XLA_FFI_Stream_Get_Args, stream);
SAME(Api, version, XLA_FFI_Api, api_version);
SAME(Api, createError, XLA_FFI_Api, XLA_FFI_Error_Create);
SAME(Api, getStream, XLA_FFI_Api, XLA_FFI_Stream_Get);
SAME(Buffer, data, XLA_FFI_Buffer, data);
SAME(Buffer, rank, XLA_FFI_Buffer, rank);
SAME(Buffer, shape, XLA_FFI_Buffer, dims);
SAME(Buffers, count, XLA_FFI_Args, size);
SAME(Buffers, buffers, XLA_FFI_Args, args);
SAME(Buffers, count, XLA_FFI_Rets, size);
SAME(Buffers, buffers, XLA_FFI_Rets, rets);
SAME(Scalar, dtype, XLA_FFI_Scalar, dtype);
SAME(Scalar, value, XLA_FFI_Scalar, value);
SAME(Attributes, count, XLA_FFI_Attrs, size);
SAME(Attributes, types, XLA_FFI_Attrs, types);
SAME(Attributes, values, XLA_FFI_Attrs, attrs);
SAME(CallFrame, api, XLA_FFI_CallFrame, api);
SAME(CallFrame, context, XLA_FFI_CallFrame, ctx);
SAME(CallFrame, operands, XLA_FFI_CallFrame, args);
SAME(CallFrame, results, XLA_FFI_CallFrame, rets);
SAME(CallFrame, attributes, XLA_FFI_CallFrame, attrs);
