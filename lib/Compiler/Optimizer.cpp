#include "tile/Compiler/Registry.h"
#include "tile/Compiler/Tools.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int tile::optMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs Tilewright's passes\n", registry));
}
