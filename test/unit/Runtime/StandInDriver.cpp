#include "StandInDriver.h"

#include <cstdio>
#include <cstring>
#include <deque>
#include <mutex>
#include <sstream>

using namespace tile;
using namespace tile::standin;
namespace api = cuda::api;
using api::Address;
using api::Code;
using api::Handle;

namespace {

enum : Code {
  Ok,
  InvalidValue,
  OutOfMemory,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NotFound = 500,
  UnsafeInCapture = 900,
};

struct Function {
  std::string image;
  int gpu;
  std::string symbol;
  int maxSharedBytes = 48 << 10;
};

struct UserObject {
  void *pointer;
  void (*destroy)(void *);
};

std::mutex mutex;
std::array<int, 5> contexts = {0, 1, 2, 3, 4};

struct Chip {
  const char *name;
  int major, minor, sharedBytes;
};
constexpr auto chips = std::to_array<Chip>({{"H100", 9, 0, 227 * 1024},
                                            {"H100", 9, 0, 227 * 1024},
                                            {"Tesla T4", 7, 5, 64 * 1024},
                                            {"A10", 8, 6, 99 * 1024},
                                            {"L4", 8, 9, 99 * 1024}});
std::deque<Function> functions;
std::deque<UserObject> userObjects;
std::vector<UserObject> graphsObjects;
Handle capturing = nullptr;
uint64_t captures = 0;
Address nextOffset = 1 << 30;

thread_local std::vector<Handle> contextStack;
thread_local api::CaptureMode captureMode = api::CaptureMode::Global;

Code checkContext() { return contextStack.empty() ? InvalidContext : Ok; }

/// For the calls that a capture forbids.
Code checkUnsafeCall() {
  if (capturing && captureMode != api::CaptureMode::Relaxed)
    return UnsafeInCapture;
  return checkContext();
}

} // namespace

Log &standin::log() {
  static Log log;
  return log;
}

int standin::currentGpu() {
  return contextStack.empty() ? -1 : *static_cast<int *>(contextStack.back());
}

void standin::beginCapture(Handle stream) {
  capturing = stream;
  ++captures;
}

void standin::endCapture() { capturing = nullptr; }

void standin::destroyGraphs() {
  for (UserObject object : graphsObjects)
    object.destroy(object.pointer);
  graphsObjects.clear();
}

extern "C" {

// A definition that differs from the runtime's declaration does not compile.
#define TILE_DECLARE(symbol, ...) TILE_EXPORT Code symbol(__VA_ARGS__);
TILE_CUDA_FUNCTIONS(TILE_DECLARE)

Code cuInit(unsigned flags) { return flags ? InvalidValue : Ok; }

Code cuDriverGetVersion(int *version) {
  *version = 13000;
  return Ok;
}

Code cuGetErrorName(Code code, const char **name) {
  *name = code == OutOfMemory ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_OTHER";
  return Ok;
}

Code cuGetErrorString(Code, const char **reason) {
  *reason = "refused";
  return Ok;
}

Code cuDeviceGetCount(int *count) {
  *count = contexts.size();
  return Ok;
}

Code cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < std::ssize(contexts) ? Ok : InvalidDevice;
}

Code cuDeviceGetName(char *name, int size, int device) {
  std::snprintf(name, size, "%s", chips.at(device).name);
  return Ok;
}

Code cuDeviceGetAttribute(int *value, api::DeviceAttribute which, int device) {
  if (which == api::DeviceAttribute::Multiprocessors)
    *value = device == 0 ? 132 : 114;
  else if (which == api::DeviceAttribute::CapabilityMajor)
    *value = chips.at(device).major;
  else if (which == api::DeviceAttribute::MostSharedBytes)
    *value = chips.at(device).sharedBytes;
  else
    *value = chips.at(device).minor;
  return Ok;
}

Code cuDevicePrimaryCtxRetain(Handle *context, int device) {
  *context = &contexts.at(device);
  return Ok;
}

Code cuCtxGetCurrent(Handle *context) {
  *context = contextStack.empty() ? nullptr : contextStack.back();
  return Ok;
}

Code cuCtxGetDevice(int *device) {
  *device = currentGpu();
  return checkContext();
}

Code cuCtxPushCurrent_v2(Handle context) {
  contextStack.push_back(context);
  return Ok;
}

Code cuCtxPopCurrent_v2(Handle *context) {
  if (Code code = checkContext())
    return code;
  *context = contextStack.back();
  contextStack.pop_back();
  return Ok;
}

Code cuPointerGetAttribute(void *value, api::PointerAttribute,
                           Address address) {
  *static_cast<int *>(value) = static_cast<int>(address >> 40) - 1;
  return address < memoryOf(0) ? InvalidValue : Ok;
}

Code cuModuleLoadDataEx(Handle *module, const void *bytes, unsigned count,
                        api::JitOption *options, void **values) {
  std::scoped_lock lock(mutex);
  if (Code code = checkUnsafeCall())
    return code;
  std::string image = static_cast<const char *>(bytes);
  log().images.push_back(image);
  if (!image.starts_with("bad")) {
    *module = &functions.emplace_back(Function{image, currentGpu()});
    return Ok;
  }
  if (count == 2 && options[0] == api::JitOption::ErrorLog &&
      options[1] == api::JitOption::ErrorLogBytes)
    std::snprintf(static_cast<char *>(values[0]),
                  reinterpret_cast<size_t>(values[1]), "line 1: nonsense");
  return InvalidImage;
}

Code cuModuleGetFunction(Handle *function, Handle module, const char *symbol) {
  std::scoped_lock lock(mutex);
  Function &found = functions.emplace_back(*static_cast<Function *>(module));
  found.symbol = symbol;
  *function = &found;
  return found.symbol == "missing" ? NotFound : checkContext();
}

Code cuFuncSetAttribute(Handle function, api::FunctionAttribute, int bytes) {
  static_cast<Function *>(function)->maxSharedBytes = bytes;
  return bytes > 232448 ? InvalidValue : checkContext();
}

Code cuTensorMapEncodeTiled(api::EncodedTensorMap *map, api::MapElement element,
                            uint32_t rank, void *base, const uint64_t *extents,
                            const uint64_t *strides, const uint32_t *box,
                            const uint32_t *steps, api::MapInterleave,
                            api::MapSwizzle swizzle,
                            api::MapPromotion promotion, api::MapFill) {
  bool legal = reinterpret_cast<uintptr_t>(map) % 64 == 0 && rank == 2 &&
               base && reinterpret_cast<uintptr_t>(base) % 16 == 0 &&
               strides[0] % 16 == 0 && strides[0] < 1ULL << 40;
  for (uint32_t i = 0; i < rank; ++i)
    legal &= extents[i] >= 1 && extents[i] <= 1ULL << 32 && box[i] >= 1 &&
             box[i] <= 256 && steps[i] == 1;
  TensorMapFields fields{base,
                         ~0ULL,
                         static_cast<int>(element),
                         static_cast<int>(swizzle),
                         static_cast<int>(promotion),
                         rank,
                         {extents[0], extents[1]},
                         strides[0],
                         {box[0], box[1]}};
  std::memcpy(map, &fields, sizeof(fields));
  return legal ? checkContext() : InvalidValue;
}

Code cuLaunchKernelEx(const api::LaunchConfig *config, Handle handle,
                      void **parameters, void **extra) {
  std::scoped_lock lock(mutex);
  const Function &function = *static_cast<Function *>(handle);
  if (function.gpu != currentGpu())
    return InvalidContext;
  if (extra || function.symbol == log().failingSymbol ||
      config->sharedBytes > static_cast<unsigned>(function.maxSharedBytes))
    return InvalidValue;

  KernelLaunch launch{function.symbol, function.gpu, *config,
                      config->attributeCount ? config->attributes->shape[0]
                                             : 1};
  std::istringstream sizes(function.image.substr(function.image.find(':') + 1));
  for (size_t size = 0; sizes >> size;)
    launch.parameters.emplace_back(static_cast<char *>(*parameters++), size);
  log().launches.push_back(launch);
  return Ok;
}

Code cuMemAlloc_v2(Address *address, size_t bytes) {
  std::scoped_lock lock(mutex);
  if (Code code = bytes ? checkUnsafeCall() : InvalidValue)
    return code;
  if (bytes > 1 << 20)
    return OutOfMemory;
  *address = memoryOf(currentGpu()) + (nextOffset += 1 << 20);
  log().allocations[*address] = bytes;
  return Ok;
}

Code cuMemFree_v2(Address address) {
  std::scoped_lock lock(mutex);
  if (Code code = checkUnsafeCall())
    return code;
  return log().allocations.erase(address) ? Ok : InvalidValue;
}

Code cuMemsetD8Async(Address address, unsigned char value, size_t bytes,
                     Handle) {
  std::scoped_lock lock(mutex);
  if (value != 0 || bytes != log().allocations.at(address))
    return InvalidValue;
  log().cleared.push_back(address);
  return checkContext();
}

Code cuStreamSynchronize(Handle stream) {
  std::scoped_lock lock(mutex);
  ++log().synchronizations;
  return capturing && stream == capturing ? UnsafeInCapture : checkContext();
}

Code cuStreamGetId(Handle stream, unsigned long long *id) {
  *id = reinterpret_cast<uintptr_t>(stream);
  return checkContext();
}

Code cuStreamGetCaptureInfo_v2(Handle stream, api::CaptureStatus *status,
                               uint64_t *id, Handle *graph, const Handle **,
                               size_t *) {
  bool active = capturing && stream == capturing;
  *status = static_cast<api::CaptureStatus>(active);
  if (active) {
    *id = captures;
    *graph = &captures;
  }
  return checkContext();
}

Code cuThreadExchangeStreamCaptureMode(api::CaptureMode *mode) {
  std::swap(*mode, captureMode);
  return Ok;
}

Code cuUserObjectCreate(Handle *object, void *pointer, void (*destroy)(void *),
                        unsigned references, unsigned flags) {
  *object = &userObjects.emplace_back(UserObject{pointer, destroy});
  return references == 1 && flags == 1 ? Ok : InvalidValue;
}

Code cuGraphRetainUserObject(Handle graph, Handle object, unsigned references,
                             unsigned flags) {
  graphsObjects.push_back(*static_cast<UserObject *>(object));
  return graph == &captures && references == 1 && flags == 1 ? Ok
                                                             : InvalidValue;
}
}
