// Interprets and simulates axpy from C++, then compiles and saves it, and
// launches it if there is a GPU.
#include <tile/Artifact/Format.h>
#include <tile/Compiler/Compiler.h>
#include <tile/Interpreter/Interpreter.h>
#include <tile/Runtime/Gpu.h>
#include <tile/Simulator/Simulator.h>

#include <fstream>
#include <iostream>
#include <numeric>
#include <sstream>

using namespace tile;

template <typename T>
static T check(Result<T> result) {
  if (result)
    return std::move(*result);
  std::cerr << result.error().message << "\n";
  std::exit(1);
}

namespace {

struct Problem {
  static constexpr int64_t size = 1000, bytes = size * sizeof(float);

  Problem() { std::iota(x.begin(), x.end(), 0); }

  static std::vector<Argument> arguments(void *x, void *y) {
    return {2.0, ArrayView{x, DType::Float32, {size}, {1}},
            ArrayView{y, DType::Float32, {size}, {1}}};
  }

  void report(const char *place) const {
    std::cout << place << ": y sums to "
              << int64_t(std::accumulate(y.begin(), y.end(), 0.0)) << "\n";
  }

  std::vector<float> x = std::vector<float>(size);
  std::vector<float> y = std::vector<float>(size, 1);
};

} // namespace

template <typename Kernel>
static void runOnHost(const char *place, const Kernel &kernel) {
  Problem problem;
  check(kernel.run(Problem::arguments(problem.x.data(), problem.y.data())));
  problem.report(place);
}

static void runOnGpu(Gpu &gpu, const Executable &executable) {
  Problem problem;
  void *x = check(gpu.allocate(Problem::bytes));
  void *y = check(gpu.allocate(Problem::bytes));
  check(gpu.copy(x, problem.x.data(), Problem::bytes));
  check(gpu.copy(y, problem.y.data(), Problem::bytes));
  check(gpu.launch(executable, Problem::arguments(x, y), /*stream=*/nullptr));
  check(gpu.copy(problem.y.data(), y, Problem::bytes));
  check(gpu.free(x));
  check(gpu.free(y));
  problem.report("GPU");
}

int main(int argc, char **argv) {
  std::ostringstream text;
  if (argc != 3 || !(text << std::ifstream(argv[1]).rdbuf())) {
    std::cerr << "usage: compile axpy.mlir axpy.tile\n";
    return 2;
  }
  std::string ir = text.str();

  Options options;
  Result<Gpu *> gpu = Gpu::get(0);
  if (gpu) {
    options.target = check((*gpu)->target());
    options.sharedBytes = check((*gpu)->sharedBytesOption());
  }

  runOnHost("interpreter", check(Interpreter::create(ir, argv[1])));
  runOnHost("simulator", check(Simulator::create(ir, options, argv[1])));

  auto artifact =
      std::make_shared<Artifact>(check(compile(ir, options, argv[1])));
  check(saveArtifact(*artifact, argv[2]));
  if (gpu)
    runOnGpu(**gpu, Executable(artifact));
  else
    std::cout << "no GPU: " << gpu.error().message << "\n";
}
