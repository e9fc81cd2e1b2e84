#include "Image.h"

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <elf.h>
#include <sstream>

using namespace tile::standin;

template <typename T>
static T readAt(const char *bytes, size_t offset) {
  T value;
  std::memcpy(&value, bytes + offset, sizeof(T));
  return value;
}

/// A kernel's `.nv.info` section is a row of records: a format, an attribute,
/// and two bytes that hold either a value or the size of what follows.
static std::vector<size_t> readParameters(const char *records, size_t size) {
  constexpr uint8_t sizedFormat = 4, parameterAttribute = 0x17;
  // A kernel with over 4 KB of parameters has these instead.
  constexpr uint8_t farParameterAttribute = 0x45;
  std::vector<size_t> sizes;
  for (size_t at = 0; at + 4 <= size; at += 4) {
    if (readAt<uint8_t>(records, at) != sizedFormat)
      continue;
    auto attribute = readAt<uint8_t>(records, at + 1);
    if (attribute == parameterAttribute || attribute == farParameterAttribute) {
      size_t index = readAt<uint16_t>(records, at + 8);
      sizes.resize(std::max(sizes.size(), index + 1));
      sizes[index] = attribute == parameterAttribute
                         ? readAt<uint32_t>(records, at + 12) >> 18
                         : readAt<uint16_t>(records, at + 12);
    }
    at += readAt<uint16_t>(records, at + 2);
  }
  return sizes;
}

static Entries readCubin(const char *bytes) {
  auto header = readAt<Elf64_Ehdr>(bytes, 0);
  auto section = [&](size_t index) {
    return readAt<Elf64_Shdr>(bytes,
                              header.e_shoff + index * header.e_shentsize);
  };
  constexpr std::string_view prefix = ".nv.info.";
  const char *names = bytes + section(header.e_shstrndx).sh_offset;
  Entries entries;
  for (size_t i = 0; i < header.e_shnum; ++i) {
    Elf64_Shdr each = section(i);
    if (std::string name = names + each.sh_name; name.starts_with(prefix))
      entries[name.substr(prefix.size())] =
          readParameters(bytes + each.sh_offset, each.sh_size);
  }
  return entries;
}

/// As in `.param .u32 n` or `.param .align 64 .b8 map[128]`.
static size_t sizeOfParameter(const std::string &declaration) {
  if (size_t bracket = declaration.find('['); bracket != std::string::npos)
    return std::strtoul(&declaration[bracket + 1], nullptr, 10);
  size_t bits = declaration.find_first_of("123456789");
  return std::strtoul(&declaration.at(bits), nullptr, 10) / 8;
}

static Entries readPTX(const std::string &text) {
  constexpr std::string_view keyword = ".entry ";
  Entries entries;
  for (size_t at = 0; (at = text.find(keyword, at)) != std::string::npos;) {
    at += keyword.size();
    size_t open = text.find('(', at), close = text.find(')', at);
    std::vector<size_t> &sizes = entries[text.substr(at, open - at)];
    std::istringstream list(text.substr(open + 1, close - open - 1));
    for (std::string declaration; std::getline(list, declaration, ',');)
      if (declaration.find(".param") != std::string::npos)
        sizes.push_back(sizeOfParameter(declaration));
  }
  return entries;
}

bool tile::standin::isCubin(const void *image) {
  return std::strncmp(static_cast<const char *>(image), ELFMAG, SELFMAG) == 0;
}

std::optional<Entries> tile::standin::readImage(const void *image) {
  const auto *bytes = static_cast<const char *>(image);
  if (isCubin(image))
    return readCubin(bytes);
  if (std::strstr(bytes, ".version "))
    return readPTX(bytes);
  return std::nullopt;
}
