#include "tile/Runtime/Cache.h"

#include "../Expect.h"
#include "../TemporaryDirectory.h"

#include <atomic>
#include <fstream>
#include <thread>

using namespace tile;
namespace fs = std::filesystem;

namespace {

struct CacheTest : testing::Test {
  /// Each artifact is named after its key, so a mix-up shows.
  void expectEntry(Cache &cache, const std::string &where,
                   const std::string &first = "ab",
                   const std::string &second = "c") {
    std::string name = first + "," + second;
    auto compile = [&] {
      ++compiles;
      return Artifact{.name = name};
    };
    Result<SharedArtifact> found =
        cache.get(where, {first, second}, compile,
                  [&](const std::string &text) { warnings.push_back(text); });
    ASSERT_TRUE(succeeds(found));
    EXPECT_EQ((*found)->name, name);
  }

  void expectEntryInNewProcess() {
    Cache fresh;
    expectEntry(fresh, directory.path);
  }

  TemporaryDirectory directory;
  Cache cache;
  std::atomic<int> compiles = 0;
  std::vector<std::string> warnings;
};

} // namespace

TEST_F(CacheTest, HitsOnDiskAndInMemory) {
  expectEntry(cache, directory.path);
  expectEntryInNewProcess();
  fs::remove(directory.files().at(0));
  expectEntry(cache, directory.path);
  EXPECT_EQ(compiles, 1);
  expectEntry(cache, directory.path, "a", "bc");
  EXPECT_EQ(compiles, 2);
  EXPECT_TRUE(warnings.empty());
}

TEST_F(CacheTest, RepairsADamagedEntry) {
  expectEntryInNewProcess();
  fs::path entry = directory.files().at(0);
  std::function<void()> accidents[] = {
      [&] { fs::resize_file(entry, fs::file_size(entry) - 1); },
      [&] { fs::resize_file(entry, 0); },
      [&] { std::fstream(entry).seekp(33).put('?'); },
      [&] { fs::remove_all(directory.path); }};
  for (const auto &accident : accidents) {
    compiles = 0;
    accident();
    expectEntryInNewProcess();
    expectEntryInNewProcess();
    EXPECT_EQ(compiles, 1);
  }
}

TEST_F(CacheTest, WarnsOnceOfADirectoryThatItCannotUse) {
  std::ofstream(directory.path + "/file").put('x');
  for (const std::string &where : {directory.path + "/file/cache", {}}) {
    compiles = 0;
    warnings.clear();
    for (const char *key : {"a", "b", "a"})
      expectEntry(cache, where, key);
    EXPECT_EQ(compiles, 2);
    ASSERT_EQ(warnings.size(), 1u);
    EXPECT_NE(warnings[0].find("TILEWRIGHT_CACHE_DIR"), std::string::npos);
  }
}

TEST_F(CacheTest, DoesNotKeepAFailure) {
  auto refuse = []() -> Result<Artifact> { return Error{"no"}; };
  EXPECT_TRUE(
      failsWith(cache.get(directory.path, {"ab", "c"}, refuse, {}), "no"));
  expectEntry(cache, directory.path);
}

TEST_F(CacheTest, ThreadsCompileOnce) {
  std::vector<std::jthread> threads(8);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] { expectEntry(cache, directory.path); });
  threads.clear();
  EXPECT_EQ(compiles, 1);
}

TEST_F(CacheTest, RivalWritersLeaveOneGoodFile) {
  std::vector<std::jthread> threads(16);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] { expectEntryInNewProcess(); });
  threads.clear();
  compiles = 0;
  expectEntryInNewProcess();
  EXPECT_EQ(compiles, 0);
  EXPECT_EQ(directory.files().size(), 1u);
}

TEST(CacheDirectory, FollowsTheEnvironment) {
  for (const char *name : {"HOME", "XDG_CACHE_HOME", "TILEWRIGHT_CACHE_DIR"})
    unsetenv(name);
  EXPECT_EQ(cacheDirectory(), "");
  setenv("HOME", "/home/ada", true);
  EXPECT_EQ(cacheDirectory(), "/home/ada/.cache/tilewright");
  setenv("XDG_CACHE_HOME", "/caches", true);
  EXPECT_EQ(cacheDirectory(), "/caches/tilewright");
  setenv("TILEWRIGHT_CACHE_DIR", "kernels", true);
  EXPECT_EQ(cacheDirectory(), "kernels");
}
