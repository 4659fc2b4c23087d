#include "sim/live/build/symboliser.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <fstream>

#include "hooks/trace/input_error.h"
#include "sim/live/build/expression.h"

namespace waitlab::sim::live {
namespace {

// Only what is in the object counts. The standard search could ask a debuginfod server.
int find_no_debug_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                       Dwarf_Addr /*base*/, const char* /*file*/, const char* /*link*/,
                       GElf_Word /*checksum*/, char** /*found*/) {
  return -1;
}
constexpr Dwfl_Callbacks kDwflCallbacks = {.find_debuginfo = find_no_debug_file};

int number_attribute(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
  return static_cast<int>(number);
}

// A path in debug information may be relative to the folder in which its unit was compiled.
std::string full_path(Dwarf_Die* unit, const char* path) {
  if (path == nullptr) return "";
  Dwarf_Attribute attribute;
  const char* folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
  return (std::filesystem::path(folder != nullptr ? folder : "") / path).lexically_normal();
}

// Adds the functions under `parent` whose code holds `address`, inlined or not, outermost first.
void collect_functions(Dwarf_Die parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die entry;
  if (dwarf_child(&parent, &entry) != 0) return;
  do {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_namespace) collect_functions(entry, address, functions);
    if (dwarf_haspc(&entry, address) != 1) continue;
    if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) functions.push_back(entry);
    return collect_functions(entry, address, functions);
  } while (dwarf_siblingof(&entry, &entry) == 0);
}

std::string line_of_file(const std::string& path, int number) {
  std::ifstream file(path);
  std::string line;
  for (int count = 0; count < number; ++count) {
    if (!std::getline(file, line)) return "";
  }
  return line;
}

}  // namespace

Symboliser::Symboliser(const std::filesystem::path& object, std::filesystem::path sources)
    : session_(dwfl_begin(&kDwflCallbacks), dwfl_end), sources_(std::move(sources)) {
  module_ = dwfl_report_elf(session_.get(), "", object.c_str(), -1, 0, false);
  if (module_ == nullptr) throw InputError(object.string(), 0, dwfl_errmsg(-1));
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

std::string Symboliser::shorten(const std::string& path) const {
  const std::string prefix = sources_ / "";
  return !sources_.empty() && path.starts_with(prefix) ? path.substr(prefix.size()) : path;
}

SourcePlace Symboliser::place(const std::string& path, int line, int column) const {
  return {.file = shorten(path),
          .line = static_cast<uint32_t>(line),
          .column = static_cast<uint32_t>(column),
          .expression = expression_at(line_of_file(path, line), column)};
}

std::vector<SourcePlace> Symboliser::frames(uint64_t offset) const {
  std::vector<SourcePlace> places(1);
  std::vector<Dwarf_Die> functions;
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_addrdie(module_, offset, &bias);
  Dwarf_Files* files = nullptr;
  if (unit != nullptr && dwarf_getsrcfiles(unit, &files, nullptr) == 0) {
    collect_functions(*unit, offset - bias, functions);
    if (Dwarf_Line* row = dwarf_getsrc_die(unit, offset - bias); row != nullptr) {
      int line = 0;
      int column = 0;
      dwarf_lineno(row, &line);
      dwarf_linecol(row, &column);
      places[0] = place(full_path(unit, dwarf_linesrc(row, nullptr, nullptr)), line, column);
    }
  }
  if (functions.empty()) {
    GElf_Off distance = 0;
    GElf_Sym symbol;
    const char* name =
        dwfl_module_addrinfo(module_, offset, &distance, &symbol, nullptr, nullptr, nullptr);
    // In a stripped program, the nearest symbol may be that of another function.
    if (name != nullptr && distance < symbol.st_size) places[0].function = name;
  }
  for (; !functions.empty(); functions.pop_back()) {
    Dwarf_Die* function = &functions.back();
    if (const char* name = dwarf_diename(function)) places.back().function = name;
    if (dwarf_tag(function) != DW_TAG_inlined_subroutine) break;
    const int file = number_attribute(function, DW_AT_call_file);
    places.push_back(place(full_path(unit, dwarf_filesrc(files, file, nullptr, nullptr)),
                           number_attribute(function, DW_AT_call_line),
                           number_attribute(function, DW_AT_call_column)));
  }
  return places;
}

SourcePlace Symboliser::locate(uint64_t offset) const {
  const std::vector<SourcePlace> places = frames(offset);
  const auto own = std::ranges::find_if(
      places, [](const SourcePlace& it) { return !it.file.empty() && !it.file.starts_with('/'); });
  return own != places.end() ? *own : places.front();
}

std::vector<LineAddress> Symboliser::statements() const {
  std::vector<LineAddress> found;
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr;) {
    Dwarf_Lines* rows = nullptr;
    size_t row_count = 0;
    if (dwarf_getsrclines(unit, &rows, &row_count) != 0) continue;
    for (size_t index = 0; index < row_count; ++index) {
      Dwarf_Line* row = dwarf_onesrcline(rows, index);
      bool begins = false;
      bool ends = false;
      int line = 0;
      Dwarf_Addr address = 0;
      dwarf_linebeginstatement(row, &begins);
      dwarf_lineendsequence(row, &ends);
      dwarf_lineno(row, &line);
      dwarf_lineaddr(row, &address);
      if (!begins || ends || line == 0) continue;
      std::string file = shorten(full_path(unit, dwarf_linesrc(row, nullptr, nullptr)));
      if (file.empty() || file.starts_with('/')) continue;
      found.push_back({address + bias, std::move(file), static_cast<uint32_t>(line)});
    }
  }
  std::ranges::stable_sort(found, {}, &LineAddress::offset);
  return found;
}

}  // namespace waitlab::sim::live
