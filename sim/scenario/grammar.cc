#include "sim/scenario/grammar.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "hooks/trace/input_error.h"

namespace waitlab::sim {

std::span<const Setting> settings() {
  constexpr auto for_workloads = [](Setting setting) {
    setting.needs_workload = true;
    return setting;
  };
  static constexpr Setting kSettings[] = {
      // It is printed first, because a workload begins with it.
      {.name = "run-for", .duration = &Settings::run_for, .is_fixed = true},
      {.name = "server", .number = &Settings::server_version, .max = 99},
      {.name = "seed", .number = &Settings::seed, .max = kSeedMax},
      {.name = "capture", .number = &Settings::capture, .words = "off|stats|trace"},
      {.name = "query-ids", .number = &Settings::query_ids, .words = "off|on"},
      {.name = "trace-span", .number = &Settings::spans_as_patch, .words = "session|patch"},
      {.name = "ring", .number = &Settings::ring_records, .min = 1, .max = 1 << 20},
      {.name = "tranches", .number = &Settings::max_tranches, .min = 1, .max = 65534},
      {.name = "io-buckets", .number = &Settings::io_buckets, .min = 2, .max = 32},
      {.name = "first-pid", .number = &Settings::first_pid, .min = 1, .max = kFirstPidMax},
      {.name = "memory", .number = &Settings::weak_memory, .words = "sequential|weak"},
      {.name = "order", .number = &Settings::causal_order, .words = "timed|causal"},
      {.name = "deadlock-timeout", .duration = &Settings::deadlock_timeout},
      {.name = "wal-write", .duration = &Settings::wal_write},
      {.name = "wal-sync", .duration = &Settings::wal_sync},
      {.name = "synchronous-commit", .number = &Settings::synchronous_commit, .words = "off|on"},
      {.name = "disk-read", .duration = &Settings::disk_read},
      {.name = "cached-read", .duration = &Settings::cached_read},
      {.name = "file-truncate", .duration = &Settings::file_truncate},
      for_workloads({.name = "round-trip", .duration = &Settings::round_trip}),
      for_workloads({.name = "slow-over", .duration = &Settings::slow_over, .is_fixed = true}),
      for_workloads(
          {.name = "sample-every", .duration = &Settings::sample_every, .is_fixed = true}),
      for_workloads({.name = "poll-every", .duration = &Settings::poll_every, .is_fixed = true}),
      for_workloads({.name = "cpu-quota", .duration = &Settings::cpu_quota, .is_fixed = true}),
      for_workloads(
          {.name = "disk-channels", .number = &Settings::disk_channels, .min = 1, .max = 256}),
      for_workloads({.name = "disk-rivals", .number = &Settings::disk_rivals, .max = 4096}),
      for_workloads({.name = "disk-stall", .duration = &Settings::disk_stall}),
      for_workloads({.name = "disk-stall-every", .duration = &Settings::disk_stall_every}),
  };
  return kSettings;
}

Words fault_names() {
  Words names;
  for (const FaultKind& fault : kFaults) names.push_back(fault.name);
  return names;
}

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (const absl::string_view word :
       absl::StrSplit(absl::string_view(text.data(), text.size()),
                      absl::ByAnyChar({separators.data(), separators.size()}), absl::SkipEmpty())) {
    words.emplace_back(word.data(), word.size());
  }
  return words;
}

Words words_of(std::string_view line) {
  constexpr std::string_view kBlanks = " \t";
  Words words;
  for (size_t at = line.find_first_not_of(kBlanks); at < line.size() && line[at] != '#';) {
    size_t end = std::min(line.find_first_of(" \t#", at), line.size());
    if (const size_t colon = line.substr(at, end - at).find(":\""); colon != std::string::npos) {
      size_t quote = at + colon + 2;
      while (quote < line.size() && line[quote] != '"') quote += line[quote] == '\\' ? 2 : 1;
      if (quote < line.size()) end = std::min(line.find_first_of(" \t#", quote), line.size());
    }
    words.push_back(line.substr(at, end - at));
    at = line.find_first_not_of(kBlanks, end);
  }
  return words;
}

std::string event_word(const std::string& label) {
  if (label.find_first_of(" \t\r\n#\"") == std::string::npos) return label;
  const size_t name = label.find(':') + 1;
  return label.substr(0, name) + '"' +
         absl::StrReplaceAll(label.substr(name),
                             {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}}) +
         '"';
}

std::string event_label(std::string_view word) {
  const size_t name = word.find(':') + 1;
  if (name == 0 || !word.substr(name).starts_with('"')) return std::string(word);
  if (word.size() < name + 2 || !word.ends_with('"')) {
    throw InputError(in_quotes(word) + " does not end with its closing quote");
  }
  return std::string(word.substr(0, name)) +
         absl::StrReplaceAll(std::string(word.substr(name + 1, word.size() - name - 2)),
                             {{"\\\\", "\\"}, {"\\\"", "\""}, {"\\n", "\n"}, {"\\r", "\r"}});
}

std::vector<Group> groups_of(std::string_view form) {
  std::vector<Group> groups;
  bool inside_brackets = false;
  for (std::string_view word : split(form, " ")) {
    if (!inside_brackets) groups.push_back({.optional = word.starts_with('[')});
    if (word.starts_with('[')) word.remove_prefix(1);
    inside_brackets = groups.back().optional && !word.ends_with(']');
    if (word.ends_with(']')) word.remove_suffix(1);
    groups.back().words.push_back(word);
  }
  return groups;
}

}  // namespace waitlab::sim
