#include "sim/mutate/object_code.h"

#include <link.h>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"

namespace waitlab::sim::mutate {

std::string object_code_of(const std::filesystem::path& library) {
  std::string bytes = live::contents_of(library);
  const auto part = [&](uint64_t offset, uint64_t size) {
    if (!bytes.starts_with(ELFMAG) || offset > bytes.size() || size > bytes.size() - offset)
      throw InputError("what the build made is not a shared library");
    return std::string_view(bytes).substr(offset, size);
  };
  const auto read = [&](auto& header, uint64_t offset) {
    part(offset, sizeof header).copy(reinterpret_cast<char*>(&header), sizeof header);
  };

  ElfW(Ehdr) file = {};
  read(file, 0);
  if (file.e_shnum == 0) return bytes;
  std::string code;
  for (uint64_t index = 0; index < file.e_shnum; ++index) {
    ElfW(Shdr) section = {};
    read(section, file.e_shoff + index * sizeof section);
    if ((section.sh_flags & SHF_ALLOC) == 0 || section.sh_type == SHT_NOTE) continue;
    code += std::to_string(section.sh_size) + ':';
    if (section.sh_type != SHT_NOBITS) code += part(section.sh_offset, section.sh_size);
  }
  return code;
}

}  // namespace waitlab::sim::mutate
