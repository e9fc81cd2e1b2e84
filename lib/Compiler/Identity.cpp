#include "tile/Compiler/Compiler.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <link.h>
#include <random>

static std::string findBuildId(llvm::StringRef notes, size_t alignment) {
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    const auto *note = reinterpret_cast<const ElfW(Nhdr) *>(notes.data());
    size_t payload = llvm::alignTo(sizeof(*note) + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID)
      return llvm::toHex(notes.substr(payload, note->n_descsz), true);
    notes = notes.substr(llvm::alignTo(payload + note->n_descsz, alignment));
  }
  return {};
}

/// The hash that the linker took of this library; empty if it took none.
static std::string ownBuildId() {
  Dl_info library;
  if (!dladdr(reinterpret_cast<void *>(&ownBuildId), &library))
    return {};
  const auto *base = static_cast<const char *>(library.dli_fbase);
  const auto *header = reinterpret_cast<const ElfW(Ehdr) *>(base);
  llvm::ArrayRef segments(
      reinterpret_cast<const ElfW(Phdr) *>(base + header->e_phoff),
      header->e_phnum);
  for (const ElfW(Phdr) &segment : segments) {
    if (segment.p_type != PT_NOTE)
      continue;
    std::string id = findBuildId({base + segment.p_vaddr, segment.p_filesz},
                                 std::max<size_t>(segment.p_align, 4));
    if (!id.empty())
      return id;
  }
  return {};
}

const std::string &tile::compilerIdentity() {
  static const std::string identity = [] {
    if (std::string id = ownBuildId(); !id.empty())
      return id;
    // A cache that misses is better than one that is stale.
    std::random_device random;
    return "unknown-" + llvm::utohexstr(uint64_t{random()} << 32 | random());
  }();
  return identity;
}
