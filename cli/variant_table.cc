#include "cli/variant_table.h"

#include <absl/strings/str_format.h>

#include <map>

#include "cli/json.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"

namespace waitlab::cli {
namespace {

constexpr size_t kWaitRowsMax = 6;
constexpr size_t kSampleGroupsMax = 12;

// 0 where a variant has no such figure.
int64_t figure_at(const Json& variant, const std::vector<std::string>& path) {
  const Json* at = &variant;
  for (const std::string& key : path) {
    if (!at->contains(key)) return 0;
    at = &(*at)[key];
  }
  return at->get<int64_t>();
}

class VariantTable {
 public:
  using Path = std::vector<std::string>;

  explicit VariantTable(const Json& variants) : variants_(variants), table_(columns()) {}

  void print(std::ostream& out) {
    add_clients();
    add_sampler();
    add_trace();
    add_failed_executions();
    add_rules();
    table_.print(out);
  }

 private:
  void add_clients() {
    table_.add_row({"Clients"});
    add_count("requests", {"clients", "requests"});
    add_duration("mean", {"clients", "mean_ns"});
    add_duration("p50", {"clients", "p50_ns"});
    add_duration("p99", {"clients", "p99_ns"});
    add_duration("p99.9", {"clients", "p999_ns"});
    add_duration("max", {"clients", "max_ns"});
    add_duration("slow means over", {"trace", "over_ns"});
    add_count("slow requests", {"clients", "slow"});
    if (any_has({"throttled_periods"})) add_count("throttled CPU periods", {"throttled_periods"});
  }

  void add_sampler() {
    if (!any_has({"sampler", "period_ns"})) return;
    table_.add_row({"Sampler, without ClientRead"});
    add_duration("period", {"sampler", "period_ns"});
    add_count("samples", {"sampler", "samples"});
    for (const std::string& wait : leading("/sampler/profile")) {
      add_share(wait, {"sampler", "profile", wait}, {"sampler", "samples"});
    }
    for (const std::string& wait : leading("/trace/dominant", 1)) {
      add_share(wait + " waits seen", {"sampler", "waits", wait, "seen"},
                {"sampler", "waits", wait, "count"});
    }
  }

  void add_trace() {
    table_.add_row({"Trace"});
    add_share("time that no wait covers", {"trace", "time", "all", "uncovered_ns"},
              {"trace", "time", "all", "latency_ns"});
    add_count("slow requests, dominated by", {"trace", "slow"});
    for (const std::string& wait : leading("/trace/dominant")) {
      add_share("  " + wait, {"trace", "dominant", wait}, {"trace", "slow"});
    }
    add_share("  uncovered time", {"trace", "mostly_uncovered"}, {"trace", "slow"});
    add_share("  no one thing", {"trace", "mixed"}, {"trace", "slow"});
    add_row("records lost", [](const Json& variant) {
      return format_count(figure_at(variant, {"trace", "lost", "overwritten_records"}) +
                          figure_at(variant, {"trace", "lost", "missing_records"}));
    });
  }

  void add_failed_executions() {
    if (!any_has({"trace", "failed", "executions"})) return;
    add_count("cancelled or failed executions", {"trace", "failed", "executions"});
    for (const std::string& wait : leading("/trace/failed/waits", kWaitRowsMax, "total_ns")) {
      const Path calls = {"trace", "failed", "waits", wait, "calls"};
      add_row("  " + wait + " in each", [&](const Json& variant) -> std::string {
        const int64_t count = figure_at(variant, {"trace", "failed", "executions"});
        if (count == 0) return "-";
        return absl::StrFormat(
            "%.1f", static_cast<double>(figure_at(variant, calls)) / static_cast<double>(count));
      });
      add_row("  its mean length", [&](const Json& variant) -> std::string {
        if (figure_at(variant, calls) == 0) return "-";
        return format_duration(figure_at(variant, {"trace", "failed", "waits", wait, "total_ns"}) /
                               figure_at(variant, calls));
      });
    }
  }

  void add_rules() {
    table_.add_row({"Checked against the truth"});
    add_duration("the first", {"judged_ns"});
    for (const std::string& rule : leading("/rules", kWaitRowsMax, "wrong_ns")) {
      add_duration(rule + " rule, wrong", {"rules", rule, "wrong_ns"});
      if (!any_has({"rules", rule, "unknown_ns"})) continue;
      add_duration(rule + " rule, unattributed", {"rules", rule, "unknown_ns"});
    }
  }

  [[nodiscard]] std::vector<Table::Column> columns() const {
    std::vector<Table::Column> list = {{""}};
    for (const Json& variant : variants_) {
      list.push_back({printable(variant["name"].get<std::string>()), Align::kRight});
    }
    return list;
  }

  // The keys of the object at `pointer` whose values, or their `field`s, are the largest in all.
  [[nodiscard]] std::vector<std::string> leading(const std::string& pointer,
                                                 size_t limit = kWaitRowsMax,
                                                 const char* field = nullptr) const {
    std::map<std::string, double> sums;
    std::vector<std::string> keys;
    for (const Json& variant : variants_) {
      const Json object = variant.value(Json::json_pointer(pointer), Json::object());
      for (auto entry = object.begin(); entry != object.end(); ++entry) {
        if (!sums.contains(entry.key())) keys.push_back(entry.key());
        sums[entry.key()] += (field == nullptr ? *entry : (*entry)[field]).get<double>();
      }
    }
    std::ranges::stable_sort(keys, std::greater(), [&](const auto& key) { return sums[key]; });
    keys.resize(std::min(keys.size(), limit));
    return keys;
  }

  [[nodiscard]] bool any_has(const Path& path) const {
    return std::any_of(variants_.begin(), variants_.end(),
                       [&](const Json& variant) { return figure_at(variant, path) != 0; });
  }

  void add_row(const std::string& label, const std::function<std::string(const Json&)>& cell) {
    std::vector<std::string> cells = {"  " + label};
    for (const Json& variant : variants_) cells.push_back(cell(variant));
    table_.add_row(std::move(cells));
  }
  void add_count(const std::string& label, const Path& path) {
    add_row(label, [&](const Json& variant) { return format_count(figure_at(variant, path)); });
  }
  void add_duration(const std::string& label, const Path& path) {
    add_row(label, [&](const Json& variant) { return format_duration(figure_at(variant, path)); });
  }
  void add_share(const std::string& label, const Path& part, const Path& whole) {
    add_row(label, [&](const Json& variant) {
      return format_percent(static_cast<double>(figure_at(variant, part)),
                            static_cast<double>(figure_at(variant, whole)));
    });
  }

  const Json& variants_;
  Table table_;
};

void print_sample_groups(const Json& variant, std::ostream& out) {
  const Json& groups = variant["sampler"]["groups"];
  if (groups.empty()) return;
  std::vector<Table::Column> columns;
  for (auto key = groups[0].begin(); key != groups[0].end(); ++key) {
    columns.push_back({key.key(), key->is_number() ? Align::kRight : Align::kLeft});
  }
  Table table(columns);
  for (size_t index = 0; index < std::min(groups.size(), kSampleGroupsMax); ++index) {
    std::vector<std::string> cells;
    for (const Json& value : groups[index]) {
      if (value.is_boolean()) cells.emplace_back(value.get<bool>() ? "yes" : "no");
      if (value.is_null()) cells.emplace_back("(none)");
      if (value.is_string()) cells.push_back(value.get<std::string>());
      if (value.is_number()) cells.push_back(format_count(value.get<uint64_t>()));
    }
    table.add_row(std::move(cells));
  }
  out << "\nThe largest groups of samples in " << printable(variant["name"].get<std::string>())
      << '\n';
  table.print(out, "  ");
}

}  // namespace

void print_variants(const Json& document, std::ostream& out) {
  VariantTable(document["variants"]).print(out);
  print_sample_groups(document["variants"][0], out);
  out << '\n';
  for (const Json& failure : document["failures"]) {
    const auto text = [&](const char* key) { return printable(failure[key].get<std::string>()); };
    out << "FAILED " << text("invariant") << " in " << text("variant") << ": " << text("detail")
        << '\n';
  }
  if (document["failures"].empty()) out << "every invariant holds in the part that was checked\n";
  out << "digest " << document["digest"].get<std::string>() << '\n';
}

}  // namespace waitlab::cli
