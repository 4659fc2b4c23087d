#include "sim/live/runtime/extension.h"

#include <link.h>
#include <sys/mman.h>

#include "sim/live/runtime/baton.h"
#include "sim/live/runtime/calls.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/hook_chains.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/system_calls.h"

namespace waitlab::sim::live {

LoadedObject extension;
LoadedObject server_program;

namespace {

class ElfObject {
 public:
  explicit ElfObject(const dl_phdr_info& object) : loaded_{.base = object.dlpi_addr} {
    for (const Elf64_Phdr& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      const auto* begin = reinterpret_cast<const char*>(object.dlpi_addr + header.p_vaddr);
      if (header.p_type == PT_DYNAMIC) read_dynamic(reinterpret_cast<const Elf64_Dyn*>(begin));
      if (header.p_type == PT_GNU_RELRO) read_only_ = {begin, header.p_memsz};
      if (header.p_type != PT_LOAD) continue;
      loaded_.size = header.p_vaddr + header.p_memsz;
      if ((header.p_flags & PF_W) != 0) loaded_.variables = {begin, header.p_memsz};
    }
  }

  [[nodiscard]] const LoadedObject& loaded() const { return loaded_; }

  // With its name and its entry in the table of addresses.
  template <typename Visit>
  void for_each_imported_function(Visit visit) const {
    const auto* names = reinterpret_cast<const char*>(address(DT_STRTAB));
    const auto* symbols = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
    for (const auto& [tag, size_tag] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
      for (const Elf64_Rela& it : std::span(reinterpret_cast<const Elf64_Rela*>(address(tag)),
                                            tags_[size_tag] / sizeof(Elf64_Rela))) {
        const Elf64_Sym& symbol = symbols[ELF64_R_SYM(it.r_info)];
        const auto type = ELF64_R_TYPE(it.r_info);
        auto** entry = reinterpret_cast<void**>(loaded_.base + it.r_offset);
        if (symbol.st_shndx != SHN_UNDEF) continue;
        // The second kind also gives a function's address, which may be compared with another's.
        if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) {
          visit(names + symbol.st_name, *entry, /*is_only_called=*/type == R_X86_64_JUMP_SLOT);
        }
      }
    }
  }

  void protect_addresses(int protection) const {
    const uintptr_t begin = address_of(read_only_.data()) / kPageBytes * kPageBytes;
    const uintptr_t end =
        (address_of(read_only_.data()) + read_only_.size()) / kPageBytes * kPageBytes;
    if (mprotect(reinterpret_cast<void*>(begin), end - begin, protection) != 0) {
      give_up("cannot redirect the extension's imports");
    }
  }

 private:
  void read_dynamic(const Elf64_Dyn* entry) {
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag < DT_NUM) tags_[entry->d_tag] = entry->d_un.d_val;
    }
  }
  // The loader has relocated these, unless it could not write to them.
  [[nodiscard]] uintptr_t address(int tag) const {
    return tags_[tag] + (tags_[tag] < loaded_.base ? loaded_.base : 0);
  }

  LoadedObject loaded_;
  std::span<const char> read_only_;
  std::array<uintptr_t, DT_NUM> tags_{};
};

int consider(dl_phdr_info* description, size_t /*size*/, void* /*argument*/) {
  const ElfObject object(*description);
  if (server_program.size == 0) server_program = object.loaded();
  bool is_instrumented = false;
  object.for_each_imported_function(
      [&](std::string_view name, void*, bool) { is_instrumented |= name == "__tsan_init"; });
  if (!is_instrumented) return 0;

  extension = object.loaded();
  if (extension.size > channel->coverage.is_reached.size()) {
    // Its variables may be of any size, but its code comes first.
    extension.size = channel->coverage.is_reached.size();
  }
  channel->coverage.code_size = static_cast<uint32_t>(extension.size);
  object.protect_addresses(PROT_READ | PROT_WRITE);
  object.for_each_imported_function([](const char* name, void*& entry, bool is_only_called) {
    entry = redirect_import(name, entry, is_only_called);
  });
  object.protect_addresses(PROT_READ);
  return 1;
}

}  // namespace

void adopt_extension() {
  // Each of its source files asks.
  if (extension.size != 0) return;
  dl_iterate_phdr(consider, nullptr);
  open_hook_chains();
  filter_system_calls();
}

}  // namespace waitlab::sim::live
