#include "tile-c/Compiler.h"

#include "Boundary.h"
#include "tile/Compiler/Compiler.h"
#include "tile/Compiler/OptionTable.h"
#include "tile/Compiler/Worker.h"
#include "tile/Interpreter/Interpreter.h"
#include "tile/Simulator/Simulator.h"

using namespace tile;
using namespace tile::capi;

struct TileHostKernel {
  std::variant<Interpreter, Simulator> runner;
};

static const char *nameOrDefault(const char *name) {
  return name ? name : "<kernel>";
}

template <typename Work>
static auto withOptions(const char *text, Work work)
    -> std::invoke_result_t<Work, Options> {
  Result<Options> options = parseOptions(text ? text : "");
  return options ? onWorker([&] { return work(*options); }) : options.error();
}

TileError *tileCompile(const char *ir, const char *name, const char *options,
                       TileArtifact **artifact) {
  return enter(artifact, {{"ir", ir}}, [&] {
    return adopt(withOptions(options, [&](const Options &parsed) {
      return compile(ir, parsed, nameOrDefault(name));
    }));
  });
}

TileError *tileCompileCached(const char *ir, const char *options,
                             TileArtifact **artifact) {
  return enter(artifact, {{"ir", ir}}, [&]() -> Result<TileArtifact *> {
    Result<SharedArtifact> cached =
        withOptions(options, [&](const Options &parsed) {
          return compileCached(ir, parsed);
        });
    if (!cached)
      return cached.error();
    return wrap(*cached);
  });
}

template <typename Runner>
static Result<TileHostKernel *> hostKernelOf(Result<Runner> runner) {
  if (!runner)
    return runner.error();
  return new TileHostKernel{std::move(*runner)};
}

TileError *tileHostKernelCreateInterpreted(const char *ir, const char *name,
                                           TileHostKernel **kernel) {
  return enter(kernel, {{"ir", ir}}, [&] {
    return hostKernelOf(
        onWorker([&] { return Interpreter::create(ir, nameOrDefault(name)); }));
  });
}

TileError *tileHostKernelCreateSimulated(const char *ir, const char *name,
                                         const char *options,
                                         TileHostKernel **kernel) {
  return enter(kernel, {{"ir", ir}}, [&] {
    return hostKernelOf(withOptions(options, [&](const Options &parsed) {
      return Simulator::create(ir, parsed, nameOrDefault(name));
    }));
  });
}

void tileHostKernelDestroy(TileHostKernel *kernel) { delete kernel; }

const TileSignature *tileHostKernelSignature(const TileHostKernel *kernel) {
  auto signatureOf = [](const auto &runner) {
    return wrap(runner.signature());
  };
  return kernel ? std::visit(signatureOf, kernel->runner) : nullptr;
}

TileError *tileHostKernelRun(const TileHostKernel *kernel,
                             const TileArguments *arguments) {
  return enter({{"kernel", kernel}, {"arguments", arguments}}, [&] {
    return std::visit(
        [&](const auto &runner) { return runner.run(arguments->list); },
        kernel->runner);
  });
}
