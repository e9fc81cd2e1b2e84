#include "XlaHandlers.h"

#include "XlaApi.h"
#include "tile/Runtime/Gpu.h"

#include <pybind11/stl.h>

#include <map>
#include <mutex>
#include <optional>

namespace py = pybind11;
using namespace tile;

namespace {

/// An array's dtype, and its index among XLA's operands and then its results.
using BufferSlot = std::pair<std::string, int64_t>;
using Slot = std::variant<int64_t, double, BufferSlot>;

/// One call of a kernel, which a JAX program names by a key.
struct Site {
  std::vector<Slot> slots;
  std::optional<Executable> onGpu;
  /// Takes the addresses, shapes and strides of the arrays.
  py::function onHost;
};

class Sites {
public:
  /// Never destroyed: XLA's threads may outlive Python.
  static Sites &get() {
    static Sites &sites = *new Sites;
    return sites;
  }

  void add(int64_t key, Site &&site) {
    std::scoped_lock lock(mutex);
    sites.try_emplace(key, std::move(site));
  }

  Result<const Site *> find(const xla::Attributes &attributes) {
    if (attributes.count == 1 && attributes.types[0] == xla::scalarAttribute) {
      const auto &key = *static_cast<xla::Scalar *>(attributes.values[0]);
      std::scoped_lock lock(mutex);
      if (key.dtype == xla::int64Type)
        if (auto site = sites.find(*static_cast<int64_t *>(key.value));
            site != sites.end())
          return &site->second;
    }
    return Error{"this process has not traced the Tilewright kernel that the "
                 "program calls"};
  }

private:
  std::mutex mutex;
  std::map<int64_t, Site> sites;
};

} // namespace

static Result<ArrayView> arrayIn(const xla::CallFrame &frame,
                                 const BufferSlot &slot) {
  auto &[dtypeName, index] = slot;
  int64_t operands = frame.operands.count;
  std::optional<DType> dtype = dtypeNamed(dtypeName);
  if (!dtype || index >= operands + frame.results.count)
    return Error{"the program does not pass the kernel's arrays"};
  const xla::Buffer &buffer = index < operands
                                  ? *frame.operands.buffers[index]
                                  : *frame.results.buffers[index - operands];
  ArrayView array{.data = buffer.data, .dtype = *dtype};
  array.shape.assign(buffer.shape, buffer.shape + buffer.rank);
  array.strides.resize(buffer.rank);
  for (int64_t axis = buffer.rank, stride = 1; axis-- > 0;) {
    array.strides[axis] = stride;
    stride *= buffer.shape[axis];
  }
  return array;
}

static Result<std::vector<Argument>> argumentsOf(const xla::CallFrame &frame,
                                                 const Site &site) {
  std::vector<Argument> arguments;
  for (const Slot &slot : site.slots) {
    if (const auto *integer = std::get_if<int64_t>(&slot))
      arguments.emplace_back(*integer);
    else if (const auto *real = std::get_if<double>(&slot))
      arguments.emplace_back(*real);
    else if (auto array = arrayIn(frame, std::get<BufferSlot>(slot)))
      arguments.emplace_back(std::move(*array));
    else
      return array.error();
  }
  return arguments;
}

static xla::Error *report(const xla::CallFrame &frame, const Status &status) {
  if (status)
    return nullptr;
  bool isInput = status.error().kind == Error::Kind::Input;
  xla::ErrorRequest request{.message = status.error().message.c_str(),
                            .code = isInput ? xla::invalidArgument
                                            : xla::internalError};
  return frame.api->createError(&request);
}

static xla::Error *runOnHost(const xla::CallFrame &frame, const Site &site,
                             std::span<const Argument> arguments) {
  py::gil_scoped_acquire held;
  try {
    py::list arrays;
    for (const Argument &argument : arguments)
      if (const auto *array = std::get_if<ArrayView>(&argument))
        arrays.append(py::make_tuple(reinterpret_cast<uintptr_t>(array->data),
                                     array->shape, array->strides));
    site.onHost(arrays);
    return nullptr;
  } catch (const py::error_already_set &error) {
    return report(frame, Error{py::str(error.value())});
  }
}

static xla::Error *runOnGpu(const xla::CallFrame &frame, const Site &site,
                            std::span<const Argument> arguments) {
  if (!site.onGpu)
    return report(frame, Error{"the kernel was traced without a GPU"});
  xla::StreamRequest request{.context = frame.context};
  if (xla::Error *error = frame.api->getStream(&request))
    return error;
  // XLA may number the GPUs differently from the driver.
  Result<Gpu *> gpu = Gpu::holding(arguments);
  if (!gpu)
    return report(frame, gpu.error());
  return report(frame, (*gpu)->launch(*site.onGpu, arguments, request.stream));
}

template <auto run>
static xla::Error *handle(xla::CallFrame *frame) {
  if (xla::Extension *extension = frame->header.extensions;
      extension && extension->type == xla::metadataExtension) {
    xla::Metadata &metadata =
        *reinterpret_cast<xla::MetadataRequest *>(extension)->metadata;
    // What is used here is in every minor version. XLA refuses another major.
    // Releases of version 0.1 ask without saying which they are.
    int minor = frame->api ? frame->api->version.minor : 1;
    metadata.version = {{sizeof(xla::Version)}, 0, minor};
    metadata.traits = 0;
    return nullptr;
  }
  Result<const Site *> site = Sites::get().find(frame->attributes);
  if (!site)
    return report(*frame, site.error());
  Result<std::vector<Argument>> arguments = argumentsOf(*frame, **site);
  if (!arguments)
    return report(*frame, arguments.error());
  return run(*frame, **site, *arguments);
}

void tile::python::defineXlaHandlers(py::module_ &module) {
  module.attr("XLA_HOST_HANDLER") =
      py::capsule(reinterpret_cast<void *>(&handle<runOnHost>));
  module.attr("XLA_GPU_HANDLER") =
      py::capsule(reinterpret_cast<void *>(&handle<runOnGpu>));
  module.def("add_xla_call", [](int64_t key, std::vector<Slot> slots,
                                std::optional<Executable> onGpu,
                                py::function onHost) {
    Sites::get().add(key,
                     {std::move(slots), std::move(onGpu), std::move(onHost)});
  });
}
