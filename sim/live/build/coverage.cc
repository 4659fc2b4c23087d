// The compiler puts one callback near the start of each basic block. A statement belongs to the
// callback in its own straight run of instructions, and a line is reached if any statement on it
// is.
#include "sim/live/build/coverage.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include <map>
#include <set>

#include "sim/live/build/symboliser.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

struct Disassembly {
  std::set<uint64_t> run_starts;  // Functions, targets of jumps, and what follows a jump.
  std::set<uint64_t> callbacks;   // Return addresses.
};

// objdump prints a function as "1a20 <name>:", and an instruction as " 1a24:\tjne 1a40
// <name+0x20>".
Disassembly disassemble(const std::filesystem::path& library) {
  const std::string listing =
      run_child({{"objdump", "--disassemble", "--no-show-raw-insn", "--section=.text", library}});
  Disassembly code;
  bool follows_callback = false;
  bool follows_jump = false;
  for (const absl::string_view line : absl::StrSplit(listing, '\n')) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t:"), absl::SkipEmpty());
    uint64_t address = 0;
    if (words.size() < 2 || !absl::SimpleHexAtoi(words[0], &address)) continue;
    if (follows_callback) code.callbacks.insert(address);
    if (follows_jump || words[1][0] == '<') code.run_starts.insert(address);
    follows_callback = words[1] == "call" && absl::StrContains(line, "<__sanitizer_cov_trace_pc");
    follows_jump = words[1][0] == 'j' || words[1] == "ret";
    uint64_t target = 0;
    if (words[1][0] == 'j' && words.size() > 2 && absl::SimpleHexAtoi(words[2], &target)) {
      code.run_starts.insert(target);
    }
  }
  return code;
}

// The last callback before `offset` in its run, or else the first after it. 0 if the run has none,
// as when the compiler has shared or split a block after placing the callbacks.
uint64_t callback_for(const Disassembly& code, uint64_t offset) {
  const auto next_run = code.run_starts.upper_bound(offset);
  if (next_run == code.run_starts.begin()) return 0;
  const auto after = code.callbacks.upper_bound(offset);
  if (after != code.callbacks.begin() && *std::prev(after) > *std::prev(next_run)) {
    return *std::prev(after);
  }
  if (after == code.callbacks.end()) return 0;
  return next_run == code.run_starts.end() || *after <= *next_run ? *after : 0;
}

}  // namespace

std::string FileCoverage::unreached_ranges() const {
  std::string text;
  for (size_t first = 0, last = 0; first < unreached.size(); first = ++last) {
    while (last + 1 < unreached.size() && unreached[last + 1] == unreached[last] + 1) ++last;
    absl::StrAppend(&text, first == 0 ? "" : ", ", unreached[first]);
    if (last > first) absl::StrAppend(&text, "-", unreached[last]);
  }
  return text;
}

std::vector<FileCoverage> line_coverage(const BuiltExtension& extension,
                                        std::span<const uint64_t> reached) {
  const Disassembly code = disassemble(extension.library);
  const std::set<uint64_t> called(reached.begin(), reached.end());
  std::map<std::string, std::map<uint32_t, bool>> lines_by_file;
  for (const LineAddress& it : Symboliser(extension.library, extension.sources).statements()) {
    const uint64_t callback = callback_for(code, it.offset);
    if (callback != 0) lines_by_file[it.file][it.line] |= called.contains(callback);
  }
  std::vector<FileCoverage> files;
  for (const auto& [file, lines] : lines_by_file) {
    files.push_back({.file = file, .line_count = static_cast<uint32_t>(lines.size())});
    for (const auto& [line, is_reached] : lines) {
      if (!is_reached) files.back().unreached.push_back(line);
    }
  }
  return files;
}

}  // namespace waitlab::sim::live
