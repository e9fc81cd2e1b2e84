#include "Gpu.h"

#include "tile/Support/Concat.h"
#include "tile/Target/Target.h"

using namespace tile;
using namespace tile::cuda;

Result<Gpu *> Gpu::get(int ordinal) {
  const Result<Driver> &driver = Driver::get();
  if (!driver)
    return driver.error();

  static std::mutex mutex;
  // Never destroyed: the driver's threads may still point into it at exit.
  static auto &gpus = *new std::map<int, std::unique_ptr<Gpu>>;
  std::scoped_lock lock(mutex);
  std::unique_ptr<Gpu> &known = gpus[ordinal];
  if (!known) {
    std::unique_ptr<Gpu> gpu(new Gpu(*driver, ordinal));
    if (Status opened = gpu->open(); !opened)
      return opened.error();
    known = std::move(gpu);
  }
  return known.get();
}

Status Gpu::open() {
  using enum api::DeviceAttribute;
  int device = 0;
  std::array<char, 256> buffer{};
  api::Code code = driver.cuDeviceGet(&device, ordinal);
  for (auto [value, attribute] : {std::pair{&multiprocessors, Multiprocessors},
                                  {&sharedBytes, MostSharedBytes},
                                  {&major, CapabilityMajor},
                                  {&minor, CapabilityMinor}})
    if (code == api::success)
      code = driver.cuDeviceGetAttribute(value, attribute, device);
  if (code == api::success)
    code = driver.cuDeviceGetName(buffer.data(), buffer.size() - 1, device);
  if (code == api::success)
    code = driver.cuDevicePrimaryCtxRetain(&context, device);
  if (code != api::success)
    return driver.explain(code, concat("open GPU ", ordinal));
  name = buffer.data();
  return Success{};
}

/// The driver compiles PTX for any later chip, unless its target ends in "a".
bool Gpu::runs(const Target &target) const {
  int architecture = 10 * major + minor;
  return target.name.ends_with('a') ? architecture == target.architecture
                                    : architecture >= target.architecture;
}

Result<std::string> Gpu::target() const {
  std::string plain = concat("sm_", major, minor);
  for (const std::string &candidate :
       {plain + 'a', plain, std::string("sm_80")})
    if (const Target *target = findTarget(candidate); target && runs(*target))
      return candidate;
  std::string known;
  for (const Target &target : allTargets())
    known += concat(known.empty() ? "" : ", ", target.name);
  return Error{concat("GPU ", ordinal, " (", name, ") is ", plain,
                      ", and Tilewright has no target for it; it has ", known),
               Error::Kind::System};
}

Result<api::Handle> Gpu::loadModule(const Artifact &artifact) const {
  // A driver refuses the cubin of a newer toolkit or an older chip, but may
  // still take the PTX.
  api::Handle module = nullptr;
  if (!artifact.binary.empty() &&
      driver.cuModuleLoadDataEx(&module, artifact.binary.data(), 0, nullptr,
                                nullptr) == api::success)
    return module;

  std::array<char, 4096> log{};
  std::array options = {api::JitOption::ErrorLog,
                        api::JitOption::ErrorLogBytes};
  std::array<void *, 2> values = {log.data(),
                                  reinterpret_cast<void *>(log.size() - 1)};
  api::Code code =
      driver.cuModuleLoadDataEx(&module, artifact.assembly.c_str(),
                                options.size(), options.data(), values.data());
  if (code == api::success)
    return module;
  Error error = driver.explain(code, concat("load '", artifact.name, '\''));
  if (log.front() != '\0')
    error.message += concat('\n', log.data());
  return error;
}

Result<std::vector<api::Handle>> Gpu::load(const Artifact &artifact) const {
  Result<std::string> own = target();
  if (!own)
    return own.error();
  if (const Target *wanted = findTarget(artifact.target);
      !wanted || !runs(*wanted))
    return Error{concat('\'', artifact.name, "' was compiled for ",
                        artifact.target, ", but GPU ", ordinal, " (", name,
                        ") is sm_", major, minor)};

  RelaxedCapture relaxed(driver);
  Result<api::Handle> module = loadModule(artifact);
  if (!module)
    return module.error();
  std::vector<api::Handle> functions;
  for (const KernelPlan &kernel : artifact.plan.kernels) {
    api::Handle &function = functions.emplace_back();
    if (api::Code code = driver.cuModuleGetFunction(&function, *module,
                                                    kernel.symbol.c_str()))
      return driver.explain(code, concat("find kernel '", kernel.symbol, '\''));
    if (api::Code code = driver.cuFuncSetAttribute(
            function, api::FunctionAttribute::MaxDynamicSharedBytes,
            kernel.sharedBytes))
      return driver.explain(code, concat("give kernel '", kernel.symbol, "' ",
                                         kernel.sharedBytes,
                                         " bytes of shared memory"));
  }
  return functions;
}

Result<std::span<const api::Handle>>
Gpu::functionsOf(const std::shared_ptr<const Artifact> &artifact) {
  std::scoped_lock lock(mutex);
  auto entry = loaded.find(artifact);
  if (entry == loaded.end()) {
    Result<std::vector<api::Handle>> functions = load(*artifact);
    if (!functions)
      return functions.error();
    entry = loaded.emplace(artifact, std::move(*functions)).first;
  }
  return std::span<const api::Handle>(entry->second);
}
