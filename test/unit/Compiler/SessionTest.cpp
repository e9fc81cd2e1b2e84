#include "tile/Compiler/Session.h"

#include "../Expect.h"

#include "mlir/IR/Builders.h"
#include "mlir/Pass/Pass.h"

#include <filesystem>
#include <fstream>

#if LLVM_ADDRESS_SANITIZER_BUILD
#include <sanitizer/lsan_interface.h>
#endif

using namespace mlir;
using namespace tile;

static constexpr std::string_view kernel = R"(
func.func @k() {
  return loc(callsite("ops.py":3:4 at fused["k.py":10:2, "other.py":1:1]))
})";

static std::string reproducerOf(const Error &error) {
  return StringRef(error.message).split("reproducer: ").second.str();
}

namespace {

using Behavior = LogicalResult (*)(Operation *terminator);

struct TestPass : PassWrapper<TestPass, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(TestPass)

  explicit TestPass(Behavior behavior) : behavior(behavior) {}
  StringRef getArgument() const override { return "misbehave"; }

  void runOnOperation() override {
    if (failed(behavior(&getOperation()->getRegion(0).front().back())))
      signalPassFailure();
  }

  Behavior behavior;
};

#if LLVM_ADDRESS_SANITIZER_BUILD
using LeaksAreIgnored = __lsan::ScopedDisabler;
#else
struct LeaksAreIgnored {};
#endif

struct SessionTest : testing::Test {
  Status run(Behavior behavior) {
    return session.run(**session.parse(kernel), [&](OpPassManager &pm) {
      pm.nest("func.func").addPass(std::make_unique<TestPass>(behavior));
    });
  }

  void expectBug(Behavior behavior, std::string_view cause) {
    Status status = run(behavior);
    ASSERT_TRUE(failsWith(status, cause));
    EXPECT_EQ(status.error().kind, Error::Kind::Bug);

    std::string path = reproducerOf(status.error());
    std::string reproducer;
    std::getline(std::ifstream(path), reproducer, '\0');
    EXPECT_TRUE(reproducer.ends_with(kernel));
    std::filesystem::remove(path);
  }

  Session session;
};

/// A session that has crashed is leaked on purpose, with all that it made.
struct CrashTest : LeaksAreIgnored, SessionTest {};

} // namespace

TEST_F(SessionTest, LocatesASyntaxError) {
  // The text has no terminator of its own.
  std::string_view text = std::string_view("\n  func.func @k()").substr(0, 13);
  EXPECT_TRUE(failsWith(session.parse(text, "k.mlir"), "k.mlir:2:13: error"));
  EXPECT_TRUE(succeeds(session.parse(kernel)));
}

TEST_F(SessionTest, AnEmittedErrorIsTheUsers) {
  Status status = run([](Operation *op) -> LogicalResult {
    return op->emitError("the tile is too big");
  });
  ASSERT_FALSE(status);
  EXPECT_EQ(status.error().kind, Error::Kind::Input);
  EXPECT_EQ(status.error().message,
            "ops.py:3:4: error: the tile is too big (called from k.py:10:2)");
}

TEST_F(SessionTest, KeepsEachRemarkOnce) {
  EXPECT_TRUE(succeeds(run([](Operation *op) {
    for (const char *text : {"slow", "slower", "slow"})
      op->getParentOp()->emitRemark(text);
    return success();
  })));
  EXPECT_EQ(
      session.remarks(),
      (std::vector<std::string>{"<kernel>:2:1: slow", "<kernel>:2:1: slower"}));
}

TEST_F(SessionTest, ASilentFailureIsABug) {
  expectBug([](Operation *) { return failure(); },
            "pass 'misbehave' failed without saying why");
}

TEST_F(SessionTest, InvalidIRIsABug) {
  expectBug(
      [](Operation *op) {
        OpBuilder(op).clone(*op);
        return success();
      },
      "pass 'misbehave' left invalid IR\nops.py:3:4: error");
}

TEST(Session, VerifiesAfterAChangeInPlace) {
  constexpr std::string_view sum = R"(
func.func @k(%narrow: i32, %wide: i64) {
  %one = arith.constant 1 : i32
  %sum = arith.addi %narrow, %one : i32
  return
})";
  for (Behavior change : std::initializer_list<Behavior>{
           [](Operation *end) {
             end->getPrevNode()->setOperand(0, end->getBlock()->getArgument(1));
             return success();
           },
           [](Operation *end) {
             end->getPrevNode()->getResult(0).setType(Builder(end).getI8Type());
             return success();
           },
           [](Operation *end) {
             end->getBlock()->getArgument(1).setType(Builder(end).getI8Type());
             return success();
           },
           [](Operation *end) {
             end->getBlock()->front().setAttr("value",
                                              Builder(end).getI8IntegerAttr(1));
             return success();
           },
           [](Operation *end) {
             end->getBlock()->front().moveBefore(end);
             return success();
           }}) {
    Session session;
    Status status = session.run(**session.parse(sum), [&](OpPassManager &pm) {
      OpPassManager &kernel = pm.nest("func.func");
      kernel.addPass(
          std::make_unique<TestPass>([](Operation *) { return success(); }));
      kernel.addPass(std::make_unique<TestPass>(change));
    });
    ASSERT_TRUE(failsWith(status, "left invalid IR"));
    std::filesystem::remove(reproducerOf(status.error()));
  }
}

TEST_F(CrashTest, AFailedAssertionIsABug) {
  expectBug([](Operation *) -> LogicalResult { std::abort(); },
            "pass 'misbehave' crashed: Aborted");
}

TEST_F(CrashTest, AFatalErrorIsABug) {
  expectBug(
      [](Operation *) -> LogicalResult { llvm::report_fatal_error("no way"); },
      "pass 'misbehave' crashed: no way");
}
