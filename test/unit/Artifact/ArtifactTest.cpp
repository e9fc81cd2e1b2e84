#include "../Expect.h"
#include "../TemporaryDirectory.h"
#include "tile/Artifact/Format.h"
#include "tile/Artifact/PlanText.h"
#include "tile/Artifact/Sha256.h"

using namespace tile;

static const std::string planText =
    R"(parameter "x" float16 rank 2 contiguous 1 aligned whole written
parameter "größe" float32
narrow
disjoint
%0 = extent 0 0
%1 = stride 0 1
%2 = constant -9223372036854775808
%3 = less %2 %1
%4 = scalar 1
%5 = multiprocessors
%6 = address 2
guard %3 "a \22quote\22, a \5C and a\0Abreak"
scratch int32 [%0 %5] zeroed
scratch bool []
kernel "scale" blocks %0 threads 128 cluster 2 shared 8192
  map array 0 swizzle 128 store
    axis 1 extent %1 box 64
    axis 0 extent %0 box 1
  pass map 0
  pass bits32 %4
  pass bits64 %6
)";

static Artifact example() {
  return {"scale",
          "sm_90a",
          *parsePlan(planText),
          ".version 8.0",
          std::string("\x7f"
                      "ELF\0\0\xff",
                      7),
          {168, 24},
          {"a.py:1:2: slow", ""}};
}

TEST(Sha256, MatchesThePublishedVectors) {
  EXPECT_EQ(sha256(""), "e3b0c44298fc1c149afbf4c8996fb924"
                        "27ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(sha256("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039"
            "a33ce45964ff2167f6ecedd419db06c1");
  EXPECT_EQ(sha256(std::string(1000000, 'a')),
            "cdc76e5c9914fb9281a1c7e284d73e67"
            "f1809a48a497200e046d39ccc7112cd0");
}

TEST(PlanText, PrintsWhatItParsed) {
  Result<LaunchPlan> plan = parsePlan(planText);
  ASSERT_TRUE(succeeds(plan));
  EXPECT_EQ(printPlan(*plan), planText);
  EXPECT_EQ(plan->guards[0].message, "a \"quote\", a \\ and a\nbreak");
  EXPECT_EQ(plan->kernels[0].tensorMaps[0],
            (TensorMap{0, {{1, 1, 64}, {0, 0, 1}}, 128, true}));
}

TEST(PlanText, RefusesEachMistakeByName) {
  struct Mistake {
    std::string_view right, wrong, message;
  };
  for (auto [right, wrong, message] : std::initializer_list<Mistake>{
           {"narrow", "wide",
            "line 3 of the launch plan: expected a statement"},
           {"float32", "float33", "expected a dtype, found 'float33'"},
           {"%4 = ", "%7 = ", "expected '4', found '7'"},
           {"less", "more", "expected the kind of a step"},
           {"threads 128", "threads 4294967424", "an integer in range"},
           {"\\5C", "\\x", "two hexadecimal digits"},
           {"contiguous 1", "contiguous 2", "parameter 0: there is no axis 2"},
           {"extent 0 0", "extent 0 2", "step %0: there is no axis 2"},
           {"extent 0 0", "extent 0 -1", "there is no axis -1"},
           {"extent 0 0", "extent 1 0", "parameter 1 is not an array"},
           {"extent 0 0", "extent 2 0", "before its scratch's shape"},
           {"address 2", "address 4", "there is no array 4"},
           {"scalar 1", "scalar 0", "parameter 0 is not a scalar"},
           {"scalar 1", "scalar 2", "there is no parameter 2"},
           {"less %2", "less %3", "there is no earlier step %3"},
           {"guard %3", "guard %7", "guard 0: there is no step %7"},
           {"[]", "[%7]", "scratch 1: there is no step %7"},
           {"blocks %0", "blocks %7", "kernel 0: there is no step %7"},
           {"\"scale\"", "\"\"", "it has no symbol"},
           {"threads 128", "threads 0", "threads must be from 1 to 1024"},
           {"cluster 2", "cluster 0", "the cluster size must be"},
           {"shared 8192", "shared -1", "shared size is negative"},
           {" written", "", "not marked as written"},
           {"swizzle 128", "swizzle 16", "must be 0, 32, 64 or 128"},
           {"swizzle 128", "swizzle 64", "fits the swizzle, not 128"},
           {"box 64", "box 4", "a multiple of 16 bytes"},
           {"box 1", "box 257", "a box's extent must be from 1 to 256"},
           {"axis 0", "axis 2", "kernel 0: map 0: there is no axis 2"},
           {"extent %0", "extent %7", "map 0: there is no step %7"},
           {"pass map 0", "pass map 1", "there is no map 1"},
           {"bits64 %6", "bits64 %7", "there is no step %7"}}) {
    std::string text = planText;
    text.replace(text.find(right), right.size(), wrong);
    EXPECT_TRUE(failsWith(parsePlan(text), message)) << wrong;
  }
}

TEST(PlanText, RefusesAnUnfinishedString) {
  EXPECT_TRUE(failsWith(parsePlan("parameter \"x"), "found its end"));
  EXPECT_TRUE(failsWith(parsePlan("parameter \"x\\"), "hexadecimal"));
}

TEST(Format, RoundTrips) {
  Result<Artifact> read = deserialize(serialize(example()), "k.tile");
  ASSERT_TRUE(succeeds(read));
  EXPECT_EQ(*read, example());
}

TEST(Format, RefusesEveryTruncation) {
  std::string bytes = serialize(example());
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_TRUE(failsWith(deserialize(bytes.substr(0, size), "k.tile"),
                          "k.tile is truncated"));
}

TEST(Format, RefusesAFlippedBitInAnyByte) {
  for (size_t i = 0; i < serialize(example()).size(); ++i) {
    std::string bytes = serialize(example());
    bytes[i] ^= 1 << i % 8;
    EXPECT_TRUE(failsWith(deserialize(bytes, "k.tile"), "k.tile is")) << i;
  }
}

TEST(Format, RefusesForeignAndNewerFiles) {
  std::string bytes = serialize(example());
  EXPECT_TRUE(failsWith(deserialize(bytes + '\n', "k"), "k is damaged"));
  EXPECT_TRUE(failsWith(deserialize("ELF", "k"), "not a Tilewright artifact"));
  ++bytes[8];
  EXPECT_TRUE(failsWith(deserialize(bytes, "k"), "k is in a newer format"));
}

TEST(Format, RefusesAnInvalidPlanUnderAGoodChecksum) {
  Artifact artifact = example();
  artifact.plan.kernels[0].blocks = 99;
  EXPECT_TRUE(failsWith(deserialize(serialize(artifact), "k"), "no step %99"));
}

TEST(Format, SavesAndLoads) {
  TemporaryDirectory directory;
  std::string path = directory.path + "/k.tile";
  EXPECT_TRUE(failsWith(loadArtifact(path), "cannot read " + path));
  ASSERT_TRUE(succeeds(saveArtifact(example(), path)));
  ASSERT_TRUE(succeeds(loadArtifact(path)));
  EXPECT_EQ(*loadArtifact(path), example());
  EXPECT_TRUE(failsWith(saveArtifact(example(), path + "/k"), "cannot write"));
  EXPECT_EQ(directory.files().size(), 1u);
}
