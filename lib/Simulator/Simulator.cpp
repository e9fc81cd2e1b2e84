#include "tile/Simulator/Simulator.h"

#include "HostCode.h"
#include "Machine/Items.h"

#include "tile/Conversion/PlanAttribute.h"
#include "tile/Runtime/Device.h"

#include <algorithm>
#include <cstdlib>

using namespace tile;
using namespace tile::sim;

struct Simulator::Implementation {
  LaunchPlan plan;
  /// One for each of `plan.kernels`.
  std::vector<HostCode> kernels;
  std::vector<std::string> remarks;
};

namespace {

/// The chip, for the length of one call.
class SimulatedDevice final : public Device {
public:
  SimulatedDevice(const Signature &signature, std::span<const HostCode> kernels,
                  std::span<const Argument> arguments,
                  const SimulationLimits &limits,
                  std::vector<SharedAccess> *sharedAccesses)
      : signature(signature), kernels(kernels), arguments(arguments),
        limits(limits), sharedAccesses(sharedAccesses),
        items(llvm::map_to_vector(
            kernels, [](const HostCode &code) { return &code.program; })) {}

  int multiprocessors() const override { return sim::multiprocessors; }
  Result<void *> borrow(size_t bytes, bool zeroed) override;
  Status launch(const Launch &launch) override;

  /// Fails unless what was lent zeroed is so again.
  Status takeBackLoans() const;

private:
  struct Loan {
    std::unique_ptr<std::byte, decltype(&std::free)> memory;
    size_t bytes;
    bool zeroed;
    std::string name;
  };

  const Signature &signature;
  std::span<const HostCode> kernels;
  std::span<const Argument> arguments;
  const SimulationLimits &limits;
  std::vector<SharedAccess> *sharedAccesses;
  std::vector<Loan> loans;
  Items items;
};

Result<void *> SimulatedDevice::borrow(size_t bytes, bool zeroed) {
  constexpr size_t alignment = 256;
  auto *memory = static_cast<std::byte *>(
      std::aligned_alloc(alignment, llvm::alignTo(bytes, alignment)));
  if (!memory)
    return Error{"cannot allocate " + std::to_string(bytes) +
                     " bytes of scratch memory",
                 Error::Kind::System};
  std::fill_n(memory, bytes, zeroed ? std::byte{0} : garbage);
  loans.push_back({{memory, std::free},
                   bytes,
                   zeroed,
                   "scratch " + std::to_string(loans.size())});
  return memory;
}

Status SimulatedDevice::launch(const Launch &launch) {
  const Program &program = kernels[launch.index].program;
  std::vector<Footprint> arrays;
  for (auto [parameter, argument] : llvm::zip(signature.parameters, arguments))
    if (const auto *array = std::get_if<ArrayView>(&argument))
      arrays.emplace_back(parameter.name, *array,
                          parameter.written ? Footprint::Use::Output
                                            : Footprint::Use::ReadOnly);
  for (const Loan &loan : loans)
    arrays.emplace_back(
        loan.name,
        ArrayView{loan.memory.get(), DType::UInt8, {int64_t(loan.bytes)}, {1}},
        Footprint::Use::Scratch);
  for (const Constant &constant : program.constants)
    arrays.emplace_back(
        constant.name,
        ArrayView{const_cast<std::byte *>(constant.bytes.data()),
                  DType::UInt8,
                  {int64_t(constant.bytes.size())},
                  {1}},
        Footprint::Use::ReadOnly);

  std::vector<BankCount> counts(sharedAccesses ? program.instructions.size()
                                               : 0);
  Status status = runGrid(program, launch, arrays, items, limits, counts);
  for (auto [count, access] : llvm::zip(counts, program.instructions))
    if (count.executions)
      sharedAccesses->push_back({program.locations[access.location],
                                 nameOf(access.opcode),
                                 int(laneBytesOf(access)), access.loopDepth,
                                 count.executions, count.conflicts});
  return status;
}

Status SimulatedDevice::takeBackLoans() const {
  for (const Loan &loan : loans)
    for (size_t i = 0; loan.zeroed && i < loan.bytes; ++i)
      if (loan.memory.get()[i] != std::byte{0})
        return Error{"scratch not zeroed: the next call relies on byte " +
                         std::to_string(i) + " of '" + loan.name +
                         "' being left as 0",
                     Error::Kind::Simulation};
  return Success{};
}

} // namespace

Result<Simulator> Simulator::create(std::string_view source,
                                    const Options &options,
                                    std::string_view sourceName) {
  Session session;
  Result<Session::Module> module = session.lower(source, options, sourceName);
  if (!module)
    return module.error();
  Result<LaunchPlan> plan = readPlan(**module);
  if (!plan)
    return plan.error();

  auto implementation = std::make_unique<Implementation>();
  for (const KernelPlan &kernel : plan->kernels) {
    Result<HostCode> code =
        HostCode::compile(session, **module, kernel, chipNamed(options.target));
    if (!code)
      return code.error();
    implementation->kernels.push_back(std::move(*code));
  }
  implementation->plan = std::move(*plan);
  implementation->remarks = session.remarks();
  return Simulator(std::move(implementation));
}

Simulator::Simulator(std::unique_ptr<Implementation> implementation)
    : implementation(std::move(implementation)) {}
Simulator::Simulator(Simulator &&) noexcept = default;
Simulator &Simulator::operator=(Simulator &&) noexcept = default;
Simulator::~Simulator() = default;

const Signature &Simulator::signature() const {
  return implementation->plan.signature;
}

const std::vector<std::string> &Simulator::remarks() const {
  return implementation->remarks;
}

Status Simulator::run(std::span<const Argument> arguments,
                      const SimulationLimits &limits,
                      std::vector<SharedAccess> *sharedAccesses) const {
  SimulatedDevice device(signature(), implementation->kernels, arguments,
                         limits, sharedAccesses);
  Status status = runPlan(implementation->plan, arguments, device);
  return status ? device.takeBackLoans() : status;
}
