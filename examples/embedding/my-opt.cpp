// An MLIR tool of one's own: Tilewright's dialects and passes, and one more.
#include <tile/Compiler/Registry.h>
#include <tile/Dialect/Tile/IR/Ops.h>

#include <mlir/Pass/Pass.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

namespace {

struct ReportLoads : mlir::PassWrapper<ReportLoads, mlir::OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ReportLoads)

  llvm::StringRef getArgument() const override { return "report-loads"; }

  void runOnOperation() override {
    getOperation()->walk([](tile::LoadOp load) {
      mlir::emitRemark(load.getLoc()) << "loads " << load.getType();
    });
  }
};

} // namespace

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  tile::registerDialects(registry);
  tile::registerPasses();
  mlir::PassRegistration<ReportLoads>();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "", registry));
}
