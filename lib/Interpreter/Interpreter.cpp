#include "tile/Interpreter/Interpreter.h"

#include "Frame.h"

#include "tile/Compiler/Session.h"
#include "tile/Dialect/Tile/IR/Kernel.h"
#include "tile/Runtime/Facts.h"

#include <future>

using namespace mlir;
using namespace tile;
using namespace tile::interpreter;

struct Interpreter::State {
  Session session;
  Session::Module module;
  Block *body = nullptr;
  Signature signature;
  Program program;
};

Interpreter::Interpreter(std::shared_ptr<const State> state)
    : state(std::move(state)) {}

Result<Interpreter> Interpreter::create(std::string_view source,
                                        std::string_view fileName) {
  auto state = std::make_shared<State>();
  Result<Session::Module> module = state->session.parse(source, fileName);
  if (!module)
    return module.error();
  state->module = std::move(*module);
  FailureOr<func::FuncOp> kernel = findKernel(*state->module);
  if (failed(kernel) || failed(state->program.load(*kernel)))
    return state->session.takeError();
  state->body = &kernel->front();
  state->signature = signatureOf(*kernel);
  return Interpreter(std::move(state));
}

const Signature &Interpreter::signature() const { return state->signature; }

static Datum datumOf(const Argument &argument, Type type) {
  if (const auto *array = std::get_if<ArrayView>(&argument))
    return array;
  Format format(type);
  if (const auto *real = std::get_if<double>(&argument))
    return format.narrow(Element{.real = *real});
  int64_t integer = *std::get_if<int64_t>(&argument);
  if (format.isFloat())
    return format.narrow(Element{.real = format.fromInteger(integer)});
  return format.decode(format.width() == 1 ? integer != 0 : integer);
}

static LogicalResult checkZerosAreLeft(Frame &frame) {
  for (Call::ScratchArray &scratch : frame.call.scratch)
    if (scratch.op.getZeroed() &&
        llvm::any_of(std::span(scratch.memory.get(), scratch.bytes),
                     [](std::byte byte) { return byte != std::byte(0); }))
      return frame.fail(scratch.op,
                        "the kernel must leave zeros in this scratch array");
  return success();
}

static LogicalResult runKernel(Block &body, Frame &frame) {
  return failure(failed(frame.run(frame.call.program.requirements())) ||
                 failed(frame.run(body)) || failed(checkZerosAreLeft(frame)));
}

Status Interpreter::run(std::span<const Argument> arguments,
                        const std::function<bool()> &interrupted) const {
  if (Status status = checkArguments(state->signature, arguments); !status)
    return status;

  Block &body = *state->body;
  Call call{state->program};
  Frame frame(call);
  for (auto [parameter, argument] :
       llvm::zip_equal(body.getArguments(), arguments))
    frame[parameter] = datumOf(argument, parameter.getType());

  auto outcome =
      std::async(std::launch::async, [&] { return runKernel(body, frame); });
  constexpr std::chrono::milliseconds patience(50);
  while (outcome.wait_for(patience) == std::future_status::timeout)
    if (interrupted && !call.hasFailed && interrupted())
      (void)frame.fail(body.getParentOp(), "the kernel was interrupted");
  if (failed(outcome.get()))
    return *call.error;
  return Success();
}
