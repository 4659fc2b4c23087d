#include "hooks/postgres/imports.h"

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace waitlab::postgres {
namespace {

class Executable {
 public:
  Executable() {
    // The first object is the executable.
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* self) {
          static_cast<Executable*>(self)->read_headers(*object);
          return 1;
        },
        this);
  }

  // Calls go through JUMP_SLOT entries, or through GLOB_DAT ones in a build with -fno-plt.
  template <typename Visit>
  void for_each_entry(const char* symbol, Visit visit) const {
    for (const std::span<const Elf64_Rela> table : {plt_relocations_, other_relocations_}) {
      for (const Elf64_Rela& relocation : table) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) continue;
        const char* name = names_ + symbols_[ELF64_R_SYM(relocation.r_info)].st_name;
        if (std::strcmp(name, symbol) != 0) continue;
        visit(reinterpret_cast<void**>(base_ + relocation.r_offset));
      }
    }
  }

  [[nodiscard]] bool contains(const void* address) const {
    const auto value = reinterpret_cast<uintptr_t>(address);
    return value >= base_ && value < end_;
  }

  // The pages that the loader made read-only once it had filled them in.
  [[nodiscard]] bool protect_table(int protection) const {
    const auto page_mask = ~static_cast<uintptr_t>(sysconf(_SC_PAGESIZE) - 1);
    const uintptr_t begin = relro_begin_ & page_mask;
    const uintptr_t end = relro_end_ & page_mask;
    return begin == end || mprotect(reinterpret_cast<void*>(begin), end - begin, protection) == 0;
  }

  [[nodiscard]] std::span<uint8_t> code() const { return code_; }

 private:
  void read_headers(const dl_phdr_info& object) {
    base_ = object.dlpi_addr;
    for (const Elf64_Phdr& header : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
      const uintptr_t begin = base_ + header.p_vaddr;
      if (header.p_type == PT_LOAD) end_ = std::max(end_, begin + header.p_memsz);
      if (header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0) {
        code_ = {reinterpret_cast<uint8_t*>(begin), header.p_filesz};
      }
      if (header.p_type == PT_DYNAMIC) read_dynamic(reinterpret_cast<const Elf64_Dyn*>(begin));
      if (header.p_type == PT_GNU_RELRO) {
        relro_begin_ = begin;
        relro_end_ = begin + header.p_memsz;
      }
    }
  }

  void read_dynamic(const Elf64_Dyn* entry) {
    uintptr_t values[DT_NUM] = {};
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_val;
    }
    // glibc relocates these addresses in place; other loaders do not.
    const auto address = [&](int tag) { return values[tag] + (values[tag] < base_ ? base_ : 0); };
    const auto relocations = [&](int tag, int size_tag) {
      return std::span(reinterpret_cast<const Elf64_Rela*>(address(tag)),
                       values[size_tag] / sizeof(Elf64_Rela));
    };
    names_ = reinterpret_cast<const char*>(address(DT_STRTAB));
    symbols_ = reinterpret_cast<const Elf64_Sym*>(address(DT_SYMTAB));
    plt_relocations_ = relocations(DT_JMPREL, DT_PLTRELSZ);
    other_relocations_ = relocations(DT_RELA, DT_RELASZ);
  }

  uintptr_t base_ = 0;
  uintptr_t end_ = 0;
  uintptr_t relro_begin_ = 0;
  uintptr_t relro_end_ = 0;
  std::span<uint8_t> code_;
  const char* names_ = nullptr;
  const Elf64_Sym* symbols_ = nullptr;
  std::span<const Elf64_Rela> plt_relocations_;
  std::span<const Elf64_Rela> other_relocations_;
};

// A call reaches 2 GB, and libraries are further away. So it goes to a jump below the executable.
const uint8_t* make_jump_near(const uint8_t* code, const void* target) {
  constexpr uint8_t kJumpToAddressThatFollows[] = {0xFF, 0x25, 0, 0, 0, 0};
  constexpr uintptr_t kStep = uintptr_t{1} << 20;
  constexpr size_t kSize = sizeof kJumpToAddressThatFollows + sizeof target;
  uintptr_t address = reinterpret_cast<uintptr_t>(code) / kStep * kStep;
  for (int attempt = 0; attempt < 256 && address > kStep; ++attempt) {
    address -= kStep;
    void* wanted = reinterpret_cast<void*>(address);
    void* page = mmap(wanted, kSize, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == wanted) {
      auto* jump = static_cast<uint8_t*>(page);
      std::memcpy(std::ranges::copy(kJumpToAddressThatFollows, jump).out, &target, sizeof target);
      return mprotect(page, kSize, PROT_READ | PROT_EXEC) == 0 ? jump : nullptr;
    }
    if (page != MAP_FAILED) munmap(page, kSize);
  }
  return nullptr;
}

}  // namespace

Refusal redirect_calls(const void* function, const void* replacement) {
  constexpr uint8_t kCall = 0xE8;
  constexpr uint8_t kTailCall = 0xE9;
  constexpr size_t kCallSize = 1 + sizeof(int32_t);
  const std::span<uint8_t> code = Executable().code();
  const uint8_t* jump = make_jump_near(code.data(), replacement);
  const size_t misalignment = reinterpret_cast<uintptr_t>(code.data()) % sysconf(_SC_PAGESIZE);
  const auto protect = [&](int protection) {
    return mprotect(code.data() - misalignment, code.size() + misalignment, protection) == 0;
  };
  if (jump == nullptr || !protect(PROT_READ | PROT_WRITE | PROT_EXEC)) {
    return {"the system does not let the executable's code be written"};
  }
  // Nothing is disassembled. Other bytes pass for such a call with a chance of 1 in 2^39 each.
  size_t call_count = 0;
  for (size_t end = kCallSize; end <= code.size(); ++end) {
    uint8_t* call = &code[end - kCallSize];
    int32_t distance = 0;
    std::memcpy(&distance, call + 1, sizeof distance);
    if (*call != kCall && *call != kTailCall) continue;
    if (distance != static_cast<const uint8_t*>(function) - (call + kCallSize)) continue;
    distance = static_cast<int32_t>(jump - (call + kCallSize));
    std::memcpy(call + 1, &distance, sizeof distance);
    ++call_count;
  }
  if (!protect(PROT_READ | PROT_EXEC)) return {"the executable's code stays writable"};
  return call_count == 0 ? Refusal{"the executable makes no call of that function"} : Refusal{};
}

Refusal redirect_imports(std::span<const Import> imports) {
  const Executable executable;
  for (const Import& import : imports) {
    void* target = nullptr;
    executable.for_each_entry(import.symbol, [&](void** entry) {
      // A lazily bound entry leads to the resolver, which would overwrite the replacement.
      target = executable.contains(*entry) ? dlsym(RTLD_DEFAULT, import.symbol) : *entry;
    });
    *import.original = executable.contains(target) ? nullptr : target;
    if (*import.original == nullptr && import.required) {
      return {"the executable does not call a shared library for ", import.symbol};
    }
  }
  if (!executable.protect_table(PROT_READ | PROT_WRITE)) {
    return {"the system does not let the executable's table of imports be written"};
  }
  for (const Import& import : imports) {
    if (*import.original == nullptr) continue;
    executable.for_each_entry(import.symbol, [&](void** entry) { *entry = import.replacement; });
  }
  if (!executable.protect_table(PROT_READ)) {
    return {"the executable's table of imports could not be made read-only again"};
  }
  return {};
}

}  // namespace waitlab::postgres

#else

waitlab::postgres::Refusal waitlab::postgres::redirect_imports(std::span<const Import>) {
  return {"calls can be redirected only on x86-64 Linux"};
}

waitlab::postgres::Refusal waitlab::postgres::redirect_calls(const void*, const void*) {
  return redirect_imports({});
}

#endif
