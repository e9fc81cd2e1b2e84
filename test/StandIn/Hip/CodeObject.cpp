#include "CodeObject.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/BinaryFormat/MsgPackDocument.h"
#include "llvm/Support/MathExtras.h"

#include <set>

using namespace llvm::ELF;
using namespace tile::standin;
using llvm::ArrayRef;
using llvm::StringRef;
using llvm::msgpack::DocNode;

template <typename T>
static ArrayRef<T> tableAt(const char *bytes, size_t offset, size_t count) {
  return {reinterpret_cast<const T *>(bytes + offset), count};
}

static bool isLoadable(const Elf64_Ehdr &header) {
  return header.checkMagic() && header.e_type == ET_DYN &&
         header.e_machine == EM_AMDGPU &&
         header.e_ident[EI_OSABI] == ELFOSABI_AMDGPU_HSA &&
         header.e_ident[EI_ABIVERSION] == ELFABIVERSION_AMDGPU_HSA_V5 &&
         (header.e_flags & ~EF_AMDGPU_MACH) ==
             (EF_AMDGPU_FEATURE_XNACK_ANY_V4 |
              EF_AMDGPU_FEATURE_SRAMECC_ANY_V4);
}

static StringRef findMetadata(StringRef notes) {
  while (notes.size() >= sizeof(Elf64_Nhdr)) {
    const Elf64_Nhdr &note = tableAt<Elf64_Nhdr>(notes.data(), 0, 1).front();
    notes = notes.substr(sizeof(note) + llvm::alignTo(note.n_namesz, 4));
    if (note.n_type == NT_AMDGPU_METADATA)
      return notes.take_front(note.n_descsz);
    notes = notes.substr(llvm::alignTo(note.n_descsz, 4));
  }
  return {};
}

static KernelMetadata readKernel(llvm::msgpack::MapDocNode &fields) {
  KernelMetadata kernel{
      .argumentBytes = fields[".kernarg_segment_size"].getUInt(),
      .staticSharedBytes = fields[".group_segment_fixed_size"].getUInt(),
      .mostThreads = fields[".max_flat_workgroup_size"].getUInt(),
      .lanes = fields[".wavefront_size"].getUInt(),
      .registers = fields[".vgpr_count"].getUInt()};
  for (DocNode extent : fields[".reqd_workgroup_size"].getArray(true))
    kernel.requiredShape.push_back(extent.getUInt());
  for (DocNode each : fields[".args"].getArray(true)) {
    llvm::msgpack::MapDocNode &argument = each.getMap();
    StringRef kind = argument[".value_kind"].getString();
    if (!kind.starts_with("hidden_"))
      kernel.arguments.push_back({argument[".offset"].getUInt(),
                                  argument[".size"].getUInt(),
                                  kind == "global_buffer"});
  }
  return kernel;
}

std::optional<CodeObject> tile::standin::readCodeObject(const void *image) {
  const auto *bytes = static_cast<const char *>(image);
  const Elf64_Ehdr &header = tableAt<Elf64_Ehdr>(bytes, 0, 1).front();
  if (!isLoadable(header))
    return std::nullopt;

  auto sections = tableAt<Elf64_Shdr>(bytes, header.e_shoff, header.e_shnum);
  StringRef metadata;
  std::set<StringRef> exported;
  for (const Elf64_Shdr &section : sections) {
    if (section.sh_type == SHT_NOTE && metadata.empty())
      metadata = findMetadata({bytes + section.sh_offset, section.sh_size});
    if (section.sh_type != SHT_DYNSYM)
      continue;
    const char *names = bytes + sections[section.sh_link].sh_offset;
    for (const Elf64_Sym &symbol : tableAt<Elf64_Sym>(
             bytes, section.sh_offset, section.sh_size / sizeof(Elf64_Sym))) {
      if (symbol.st_name && symbol.st_shndx == SHN_UNDEF)
        return std::nullopt;
      exported.insert(names + symbol.st_name);
    }
  }

  llvm::msgpack::Document document;
  if (metadata.empty() || !document.readFromBlob(metadata, /*Multi=*/false))
    return std::nullopt;
  CodeObject object{header.e_flags & EF_AMDGPU_MACH};
  for (DocNode kernel :
       document.getRoot().getMap()["amdhsa.kernels"].getArray()) {
    llvm::msgpack::MapDocNode &fields = kernel.getMap();
    if (exported.contains(fields[".symbol"].getString()))
      object.kernels[fields[".name"].getString().str()] = readKernel(fields);
  }
  return object;
}
