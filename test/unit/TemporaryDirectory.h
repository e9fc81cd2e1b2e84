#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <unistd.h>

namespace tile {

struct TemporaryDirectory {
  TemporaryDirectory() { EXPECT_NE(mkdtemp(path.data()), nullptr); }
  TemporaryDirectory(const TemporaryDirectory &) = delete;
  ~TemporaryDirectory() { std::filesystem::remove_all(path); }

  std::vector<std::filesystem::path> files() const {
    return {std::filesystem::directory_iterator(path), {}};
  }

  std::string path = testing::TempDir() + "tilewright-test-XXXXXX";
};

} // namespace tile
