#include "report/step_names.h"

#include <absl/strings/str_cat.h>
#include <dlfcn.h>

#include <fstream>
#include <map>

#include "hooks/trace/input_error.h"
#include "sim/live/build/symboliser.h"

namespace waitlab::report {
namespace {

class SourceLines {
 public:
  explicit SourceLines(const std::vector<std::string>& folders) : folders_(folders) {}

  std::string_view at(const sim::Site& site) {
    const auto [file, is_new] = files_.try_emplace(site.file);
    for (size_t i = 0; is_new && file->second.empty() && i <= folders_.size(); ++i) {
      std::ifstream in(std::filesystem::path(i == 0 ? "." : folders_[i - 1]) / site.file);
      for (std::string line; std::getline(in, line);) file->second.push_back(line);
    }
    const auto index = static_cast<size_t>(site.line) - 1;
    return index < file->second.size() ? file->second[index] : std::string_view();
  }

 private:
  const std::vector<std::string>& folders_;
  std::map<std::string, std::vector<std::string>> files_;
};

// How far an expression goes from the start of `text`, which may run in either direction.
template <typename Iterator>
size_t expression_length(Iterator text, Iterator end, std::string_view openers,
                         std::string_view closers) {
  size_t length = 0;
  for (int depth = 0; text != end; ++text, ++length) {
    if (depth == 0 &&
        (closers.find(*text) != closers.npos || std::strchr(",;={ ", *text) != nullptr))
      break;
    depth += openers.find(*text) != openers.npos ? 1 : closers.find(*text) != closers.npos ? -1 : 0;
  }
  return length;
}

std::vector<sim::live::SourcePlace> places_of(const char* object, uintptr_t offset) try {
  return sim::live::Symboliser(object).frames(offset);
} catch (const InputError&) {
  return {{}};  // The kernel's own code has no file.
}

std::string without_ampersand(std::string_view name) {
  return std::string(name.substr(name.starts_with('&') ? 1 : 0));
}

}  // namespace

std::string variable_in(std::string_view line, sim::Operation::Kind kind) {
  constexpr std::array<std::string_view, 9> kCalls = {
      "load(", "store(", "fetch_add(", "exchange(",  "compare_exchange(",
      "",      "",       "note_read(", "note_write("};
  const auto index = static_cast<size_t>(kind);
  if (index >= kCalls.size() || kCalls[index].empty()) return "";
  const size_t call = line.find(kCalls[index]);
  // With two on one line, either name could be the wrong one.
  if (call == line.npos || call == 0 || call != line.rfind(kCalls[index])) return "";
  if (line[call - 1] == '.') {
    const std::string_view before = line.substr(0, call - 1);
    return std::string(before.substr(
        before.size() - expression_length(before.rbegin(), before.rend(), ")]", "([")));
  }
  const std::string_view after = line.substr(call + kCalls[index].size());
  return without_ampersand(
      after.substr(0, expression_length(after.begin(), after.end(), "([", ")]")));
}

std::vector<RunReport::Step> steps_of(const sim::Scenario& scenario,
                                      const std::vector<sim::AccountLine>& account,
                                      const std::vector<std::string>& source_folders) {
  SourceLines sources(source_folders);
  std::vector<RunReport::Step> steps;
  std::map<std::pair<sim::ThreadId, uint32_t>, size_t> indexes;
  for (const sim::AccountLine& line : account) {
    const sim::Site& site = line.operation.site;
    if (line.step != 0) indexes[{line.thread, line.step}] = steps.size();
    // A real server's steps have their names in their remarks.
    const std::string name = site.is_named ? without_ampersand(site.name())
                             : line.remark.empty()
                                 ? variable_in(sources.at(site), line.operation.kind)
                                 : "";
    steps.push_back({scenario.slot_name(line.thread), line.step, line.what(name),
                     site.line == 0 ? "" : site.text(), line.is_stale});
    const auto store = indexes.find({line.read_from.thread, line.read_from.step});
    if (store != indexes.end()) steps.back().store = store->second;
  }
  return steps;
}

std::vector<std::string> describe_stack(std::span<void* const> frames) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&describe_stack), &own);
  std::vector<std::string> lines;
  for (size_t i = 0; i < frames.size(); ++i) {
    Dl_info object{};
    if (dladdr(frames[i], &object) == 0) continue;
    if (object.dli_fbase == own.dli_fbase) {
      if (!lines.empty()) break;
      continue;
    }
    const uintptr_t offset = uintptr_t(frames[i]) - uintptr_t(object.dli_fbase) - (i == 0 ? 0 : 1);
    for (const sim::live::SourcePlace& place : places_of(object.dli_fname, offset)) {
      const std::string where = place.line != 0 ? absl::StrCat(" at ", place.file, ":", place.line)
                                                : absl::StrCat(" in ", object.dli_fname);
      lines.push_back(
          (place.function.empty() ? absl::StrCat("0x", absl::Hex(offset)) : place.function) +
          where);
    }
  }
  return lines;
}

}  // namespace waitlab::report
