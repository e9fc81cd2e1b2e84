#include "tile/Compiler/Registry.h"
#include "tile/Compiler/Source.h"
#include "tile/Compiler/ToolProcess.h"
#include "tile/Compiler/Tools.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace tile;

int tile::optMain(int argc, char **argv) {
  tool::Process process("tile-opt", argc, argv);
  mlir::DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  auto [inputPath, outputPath] = mlir::registerAndParseCLIOptions(
      argc, argv, "Runs Tilewright's passes\n", registry);
  auto config = mlir::MlirOptMainConfig::createFromCLOptions();

  bool onlyLists = config.shouldShowDialects() || config.shouldListPasses();
  auto input =
      onlyLists ? llvm::MemoryBuffer::getMemBuffer("") : tool::read(inputPath);
  if (!input)
    return tool::fail(input.error());
  std::string_view name = (*input)->getBufferIdentifier();
  Result<std::string_view> source = admitSource((*input)->getBuffer(), name);
  if (!source) {
    llvm::errs() << source.error().message << "\n";
    return 1;
  }

  return tool::run([&] {
    std::string text;
    llvm::raw_string_ostream stream(text);
    bool passed = succeeded(mlir::MlirOptMain(
        stream, llvm::MemoryBuffer::getMemBuffer(*source, name), registry,
        config));
    // Of split input, standard output still gets the parts that passed.
    if (onlyLists || (!passed && outputPath != "-"))
      return passed ? 0 : 1;
    Status written = tool::write(outputPath, text);
    return !written ? tool::fail(written.error()) : passed ? 0 : 1;
  });
}
