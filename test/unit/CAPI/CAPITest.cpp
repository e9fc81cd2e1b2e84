#include "../TemporaryDirectory.h"
#include "tile-c/Compiler.h"

#include <fstream>
#include <sstream>

namespace {

testing::AssertionResult succeeds(TileError *error) {
  testing::AssertionResult result(!error);
  if (error)
    result << tileErrorMessage(error);
  tileErrorDestroy(error);
  return result;
}

testing::AssertionResult failsWith(TileError *error, std::string_view part,
                                   int32_t kind = TileErrorInput) {
  std::string message = error ? tileErrorMessage(error) : "it succeeded";
  testing::AssertionResult result(tileErrorKind(error) == kind &&
                                  message.find(part) != std::string::npos);
  result << message << " (of kind " << tileErrorKind(error) << ")";
  tileErrorDestroy(error);
  return result;
}

std::string contentsOf(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

struct CAPI : testing::Test {
  CAPI() {
    EXPECT_TRUE(succeeds(tileArgumentsCreate(&arguments)));
    EXPECT_TRUE(succeeds(tileBuilderCreate(&builder)));
  }

  ~CAPI() override {
    tileArgumentsDestroy(arguments);
    tileArtifactDestroy(artifact);
    tileHostKernelDestroy(kernel);
    tileBuilderDestroy(builder);
  }

  void pass(void *xs, void *ys) {
    tileArgumentsClear(arguments);
    EXPECT_TRUE(succeeds(tileArgumentsAddInteger(arguments, 10)));
    for (void *data : {xs, ys})
      EXPECT_TRUE(succeeds(tileArgumentsAddArray(arguments, data, "float32", 1,
                                                 &size, nullptr)));
  }

  std::string compileToBytes() {
    EXPECT_TRUE(succeeds(tileCompile(ir.c_str(), nullptr, nullptr, &artifact)));
    size_t needed = 0;
    EXPECT_TRUE(succeeds(tileArtifactSerialize(artifact, nullptr, 0, &needed)));
    std::string bytes(needed, 0);
    EXPECT_TRUE(succeeds(
        tileArtifactSerialize(artifact, bytes.data(), bytes.size(), &needed)));
    return bytes;
  }

  TileBlock block() {
    TileBlock made = 0;
    EXPECT_TRUE(succeeds(tileBuilderAddBlock(builder, &made)));
    return made;
  }

  TileValue argument(TileBlock owner, const char *type) {
    TileValue made = 0;
    EXPECT_TRUE(succeeds(tileBuilderAddArgument(builder, owner, type, &made)));
    return made;
  }

  TileValue add(TileBlock owner, const char *name, const char *attributes,
                const std::vector<TileValue> &operands = {},
                const char *type = nullptr,
                const std::vector<TileBlock> &regions = {}) {
    TileValue made = 0;
    EXPECT_TRUE(succeeds(tileBuilderAddOperation(
        builder, owner, name, attributes, operands.size(), operands.data(),
        regions.size(), regions.data(), type ? 1 : 0, &type, &made)));
    return made;
  }

  const int64_t size = 3;
  std::vector<float> x = {1, 2, 3}, y = {4, 5, 6};
  std::string ir = contentsOf(AXPY);
  const char *built = nullptr;
  TileArguments *arguments = nullptr;
  TileArtifact *artifact = nullptr;
  TileHostKernel *kernel = nullptr;
  TileBuilder *builder = nullptr;
};

TEST_F(CAPI, InterpretsAndSimulates) {
  EXPECT_EQ(tileApiVersion(), TILE_API_VERSION);
  pass(x.data(), y.data());
  ASSERT_TRUE(
      succeeds(tileHostKernelCreateInterpreted(ir.c_str(), nullptr, &kernel)));
  EXPECT_TRUE(succeeds(tileHostKernelRun(kernel, arguments)));
  EXPECT_EQ(y, (std::vector<float>{14, 25, 36}));

  tileHostKernelDestroy(kernel);
  ASSERT_TRUE(succeeds(tileHostKernelCreateSimulated(ir.c_str(), nullptr,
                                                     "target=sm_80", &kernel)));
  EXPECT_TRUE(succeeds(tileHostKernelRun(kernel, arguments)));
  EXPECT_EQ(y, (std::vector<float>{24, 45, 66}));

  pass(y.data(), y.data());
  EXPECT_TRUE(failsWith(tileHostKernelRun(kernel, arguments), "overlap"));
}

TEST_F(CAPI, ReportsARaceBetweenItems) {
  const char *racing = R"(func.func @racing(%a: f32, %x: !tile.array<?xf32>,
                                            %y: !tile.array<?xf32>) {
    %c0 = arith.constant 0 : i64
    %c3 = arith.constant 3 : i64
    tile.grid (%i) in (%c3) {
      %first = tile.load %y[%c0] : !tile.array<?xf32> -> f32
      tile.store %first, %y[%i] : f32 -> !tile.array<?xf32>
    }
    return
  })";
  pass(x.data(), y.data());
  ASSERT_TRUE(
      succeeds(tileHostKernelCreateInterpreted(racing, nullptr, &kernel)));
  EXPECT_TRUE(failsWith(tileHostKernelRun(kernel, arguments),
                        "overlapping items", TileErrorSimulation));
}

TEST_F(CAPI, DescribesAnArtifact) {
  ASSERT_TRUE(
      succeeds(tileCompile(ir.c_str(), nullptr, "target=sm_80", &artifact)));
  EXPECT_STREQ(tileArtifactName(artifact), "axpy");
  EXPECT_STREQ(tileArtifactTarget(artifact), "sm_80");
  EXPECT_NE(strstr(tileArtifactAssembly(artifact), ".entry axpy"), nullptr);
  EXPECT_EQ(tileArtifactRemark(artifact, tileArtifactRemarkCount(artifact)),
            nullptr);

  const TileSignature *signature = tileArtifactSignature(artifact);
  EXPECT_EQ(tileParameterCount(signature), 3U);
  EXPECT_STREQ(tileParameterName(signature, 1), "x");
  EXPECT_STREQ(tileParameterDType(signature, 0), "float32");
  EXPECT_FALSE(tileParameterIsArray(signature, 0));
  EXPECT_TRUE(tileParameterIsArray(signature, 1));
  EXPECT_EQ(tileParameterRank(signature, 2), 1U);
  EXPECT_FALSE(tileParameterIsWritten(signature, 1));
  EXPECT_TRUE(tileParameterIsWritten(signature, 2));
  EXPECT_EQ(tileParameterName(signature, 3), nullptr);
}

TEST_F(CAPI, SavesWhatItSerializes) {
  tile::TemporaryDirectory directory;
  std::string bytes = compileToBytes(), path = directory.path + "/axpy.tile";
  ASSERT_TRUE(succeeds(tileArtifactSave(artifact, path.c_str())));
  EXPECT_EQ(contentsOf(path), bytes);

  std::string tooSmall(bytes.size() - 1, 'x');
  size_t needed = 0;
  EXPECT_TRUE(succeeds(tileArtifactSerialize(artifact, tooSmall.data(),
                                             tooSmall.size(), &needed)));
  EXPECT_EQ(needed, bytes.size());
  EXPECT_EQ(tooSmall.front(), 'x');

  tileArtifactDestroy(artifact);
  ASSERT_TRUE(succeeds(tileArtifactLoad(path.c_str(), &artifact)));
  EXPECT_STREQ(tileArtifactName(artifact), "axpy");
}

TEST_F(CAPI, RefusesANewerOrDamagedFileByName) {
  std::string newer = compileToBytes(), damaged = newer;
  newer[8] = 99;
  damaged[100] ^= 1;
  TileArtifact *other = artifact;
  EXPECT_TRUE(failsWith(
      tileArtifactDeserialize(newer.data(), newer.size(), "a.tile", &other),
      "a.tile is in a newer format"));
  EXPECT_EQ(other, nullptr);
  EXPECT_TRUE(failsWith(
      tileArtifactDeserialize(damaged.data(), damaged.size(), "b.tile", &other),
      "b.tile is damaged"));
  EXPECT_TRUE(failsWith(tileArtifactLoad("missing.tile", &other),
                        "cannot read missing.tile", TileErrorSystem));
}

TEST_F(CAPI, CompilesThroughTheCacheAndLaunches) {
  tile::TemporaryDirectory cache;
  setenv("TILEWRIGHT_CACHE_DIR", cache.path.c_str(), /*replace=*/1);
  int32_t count = 0;
  TileGpu *gpu = nullptr, *holder = nullptr;
  const char *options = nullptr;
  ASSERT_TRUE(succeeds(tileGpuCount(TileVendorNvidia, &count)));
  ASSERT_GE(count, 2);
  ASSERT_TRUE(succeeds(tileGpuGet(TileVendorNvidia, 1, &gpu)));
  ASSERT_TRUE(succeeds(tileGpuOptions(gpu, &options)));
  EXPECT_STREQ(options, "target=sm_90a shared_bytes=0");
  ASSERT_TRUE(succeeds(tileCompileCached(ir.c_str(), options, &artifact)));
  EXPECT_FALSE(cache.files().empty());
  EXPECT_TRUE(succeeds(tileGpuLoad(gpu, artifact)));

  void *memory = nullptr;
  ASSERT_TRUE(succeeds(tileGpuAllocate(gpu, 512, &memory)));
  EXPECT_TRUE(succeeds(tileGpuCopy(gpu, memory, x.data(), 12)));
  EXPECT_TRUE(succeeds(tileGpuCopy(gpu, y.data(), memory, 12)));
  EXPECT_EQ(x, y);
  EXPECT_TRUE(failsWith(tileGpuLaunch(gpu, artifact, arguments, nullptr),
                        "takes 3 arguments, not 0"));
  pass(memory, static_cast<char *>(memory) + 256);
  EXPECT_TRUE(succeeds(tileGpuHolding(arguments, &holder)));
  EXPECT_EQ(holder, gpu);
  EXPECT_TRUE(succeeds(tileGpuLaunch(gpu, artifact, arguments, nullptr)));
  EXPECT_TRUE(succeeds(tileGpuSynchronize(gpu, nullptr)));
  EXPECT_TRUE(succeeds(tileGpuFree(gpu, memory)));
}

TEST_F(CAPI, BadInputIsAnError) {
  EXPECT_TRUE(failsWith(tileCompile("\n what", "k.mlir", nullptr, &artifact),
                        "k.mlir:2:2: error"));
  EXPECT_TRUE(failsWith(tileCompile(ir.c_str(), nullptr, "speed=3", &artifact),
                        "speed"));
  EXPECT_TRUE(failsWith(tileCompile(nullptr, nullptr, nullptr, &artifact),
                        "'ir' must not be null"));
  EXPECT_TRUE(failsWith(tileCompile("", nullptr, nullptr, nullptr), "result"));
  EXPECT_TRUE(failsWith(tileHostKernelRun(nullptr, arguments), "'kernel'"));
  EXPECT_EQ(tileParameterCount(tileArtifactSignature(nullptr)), 0U);
  TileGpu *gpu = nullptr;
  EXPECT_TRUE(failsWith(tileGpuGet(0, 0, &gpu), "no vendor 0"));

  auto addArray = [&](void *data, const char *dtype,
                      std::vector<int64_t> shape) {
    return tileArgumentsAddArray(arguments, data, dtype, shape.size(),
                                 shape.data(), nullptr);
  };
  EXPECT_TRUE(failsWith(addArray(&x, "float", {1}), "no dtype 'float'"));
  EXPECT_TRUE(failsWith(addArray(nullptr, "int8", {1}), "'data'"));
  EXPECT_TRUE(failsWith(addArray(&x, "int8", {1LL << 40, 1LL << 40}), "2^63"));
  EXPECT_TRUE(succeeds(addArray(nullptr, "int8", {0})));
}

TEST_F(CAPI, BuildsAKernel) {
  // x[i, 1] = value, for each i below 2.
  TileBlock module = block(), body = block(), item = block();
  TileValue array = argument(body, "!tile.array<?x?xf32>");
  TileValue value = argument(body, "f32"), i = argument(item, "i64");
  TileValue one = add(body, "arith.constant", "value = 1 : i64", {}, "i64");
  TileValue two = add(body, "arith.addi", nullptr, {one, one}, "i64");
  add(item, "tile.store",
      "sizes = array<i64: 0, 0>, "
      "operandSegmentSizes = array<i32: 1, 1, 2, 0, 0>",
      {value, array, i, one});
  add(body, "tile.grid", nullptr, {two}, nullptr, {item});
  add(body, "func.return", nullptr);
  add(module, "func.func",
      R"(sym_name = "fill", function_type = (!tile.array<?x?xf32>, f32) -> ())",
      {}, nullptr, {body});
  ASSERT_TRUE(succeeds(tileBuilderFinish(builder, module, &built)));

  std::vector<float> matrix(6);
  std::vector<int64_t> shape = {2, 3};
  EXPECT_TRUE(succeeds(tileArgumentsAddArray(
      arguments, matrix.data(), "float32", 2, shape.data(), nullptr)));
  EXPECT_TRUE(succeeds(tileArgumentsAddFloat(arguments, 0.5)));
  ASSERT_TRUE(
      succeeds(tileHostKernelCreateInterpreted(built, nullptr, &kernel)));
  EXPECT_TRUE(succeeds(tileHostKernelRun(kernel, arguments)));
  EXPECT_EQ(matrix, (std::vector<float>{0, 0.5, 0, 0, 0.5, 0}));
}

TEST_F(CAPI, AMisusedBuilderSaysSo) {
  TileValue value = 0;
  EXPECT_TRUE(failsWith(tileBuilderAddArgument(builder, 7, "i64", &value),
                        "stale handle"));
  EXPECT_TRUE(failsWith(tileBuilderAddArgument(builder, block(), "j64", &value),
                        "expected"));

  TileBlock module = block();
  TileValue stranger = argument(block(), "i64");
  add(module, "arith.addi", nullptr, {stranger, stranger}, "i64");
  EXPECT_TRUE(failsWith(tileBuilderFinish(builder, module, &built),
                        "arith.addi uses a value of a block that is not in"));

  module = block();
  EXPECT_TRUE(succeeds(tileBuilderSetLocation(builder, "mine.c", 12, 3)));
  add(module, "arith.addi", nullptr, {}, "i64");
  EXPECT_TRUE(
      failsWith(tileBuilderFinish(builder, module, &built), "mine.c:12:3"));
}

} // namespace

TEST_F(CAPI, RefusesDeepNesting) {
  std::string deep = std::string(50'000, '[') + std::string(50'000, ']');
  constexpr std::string_view refusal = "nested more than 1000 levels deep";
  EXPECT_TRUE(failsWith(
      tileCompile(("#a = " + deep).c_str(), nullptr, nullptr, &artifact),
      refusal));

  auto wrap = [&](TileBlock outer, const std::string &attributes,
                  TileBlock inner) {
    return tileBuilderAddOperation(builder, outer, "builtin.module",
                                   attributes.c_str(), 0, nullptr, 1, &inner, 0,
                                   nullptr, nullptr);
  };
  EXPECT_TRUE(failsWith(wrap(block(), "a = " + deep, block()), refusal));
  TileBlock inner = block();
  for (int depth = 0; depth < 1000; ++depth) {
    TileBlock outer = block();
    ASSERT_TRUE(succeeds(wrap(outer, "", std::exchange(inner, outer))));
  }
  EXPECT_TRUE(failsWith(wrap(block(), "", inner), refusal));
}
