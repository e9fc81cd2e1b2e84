#include "tile/Runtime/Cache.h"

#include "../Expect.h"
#include "../TemporaryDirectory.h"

#include <atomic>
#include <fstream>
#include <thread>

using namespace tile;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

struct CacheTest : testing::Test {
  CacheTest() { unsetenv("TILEWRIGHT_CACHE_SIZE"); }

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

TEST_F(CacheTest, EvictsWhatWasUsedLongestAgo) {
  auto useInNewProcess = [&](const char *key) {
    for (const fs::path &file : directory.files())
      fs::last_write_time(file, fs::last_write_time(file) - 1s);
    Cache fresh;
    expectEntry(fresh, directory.path, key);
  };
  useInNewProcess("a");
  std::string limit = std::to_string(3 * listCache(directory.path)[0].bytes);
  setenv("TILEWRIGHT_CACHE_SIZE", limit.c_str(), true);
  for (const char *key : {"b", "c", "a", "d", "a", "c"})
    useInNewProcess(key);
  EXPECT_EQ(compiles, 4);
  useInNewProcess("b");
  EXPECT_EQ(compiles, 5);
  EXPECT_EQ(directory.files().size(), 3u);
}

TEST_F(CacheTest, StaysNearALimitOfManyEntries) {
  setenv("TILEWRIGHT_CACHE_SIZE", "20K", true);
  for (int key = 0; key < 400; ++key)
    expectEntry(cache, directory.path, std::to_string(key));
  uint64_t total = 0;
  for (const CacheFile &file : listCache(directory.path))
    total += file.bytes;
  EXPECT_GT(total, 19 << 10);
  EXPECT_LT(total, 40 << 10);
}

TEST_F(CacheTest, RemovesOnlyItsOwnFilesAndNoLiveDraft) {
  expectEntryInNewProcess();
  std::string entry = directory.files().at(0);
  for (const std::string &path : {entry + ".1.part", directory.path + "/a.tile",
                                  directory.path + "/a.part"}) {
    std::ofstream(path).put('x');
    fs::last_write_time(path, fs::last_write_time(path) - 1h);
  }
  std::ofstream(entry + ".2.part").put('x');
  EXPECT_TRUE(succeeds(trimCache(directory.path, 0)));
  EXPECT_EQ(directory.files().size(), 3u);
  EXPECT_FALSE(fs::exists(entry) || fs::exists(entry + ".1.part"));
}

TEST_F(CacheTest, ReadsItsSize) {
  EXPECT_EQ(*cacheSizeLimit(), defaultCacheSize);
  for (auto [text, bytes] :
       {std::pair<const char *, uint64_t>{"500M", 500 << 20},
        {"99999999999G", UINT64_MAX >> 30 << 30},
        {"0", 0}}) {
    setenv("TILEWRIGHT_CACHE_SIZE", text, true);
    EXPECT_EQ(*cacheSizeLimit(), bytes);
  }
  expectEntryInNewProcess();
  EXPECT_TRUE(directory.files().empty());

  for (const char *text : {"-1", "G", "1.5G", "2 G", "lots"}) {
    setenv("TILEWRIGHT_CACHE_SIZE", text, true);
    EXPECT_TRUE(failsWith(cacheSizeLimit(), "not a size"));
  }
  expectEntryInNewProcess();
  EXPECT_EQ(directory.files().size(), 1u);
  EXPECT_EQ(warnings.size(), 1u);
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
