#include "report/mutate_report.h"

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

using sim::mutate::Fate;
using MutantResult = sim::mutate::Result;

// Each mutant is in one of these.
enum class Standing : uint8_t { kKilled, kSurvived, kSameCode, kArgued, kNotBuilt, kUntried };
struct StandingName {
  const char* key;
  const char* text;
};
constexpr auto kStandingNames = std::to_array<StandingName>({
    {"killed", "killed"},
    {"survived", "survived"},
    {"same_code", "equivalent, by their object code"},
    {"argued_equivalent", "equivalent, by their reasons"},
    {"not_built", "did not build"},
    {"untried", "not tried"},
});

Standing standing_of(const MutantResult& result) {
  switch (result.outcome.fate) {
    case Fate::kKilled: return Standing::kKilled;
    case Fate::kSurvived:
      return result.reason && result.reason->is_equivalence ? Standing::kArgued
                                                            : Standing::kSurvived;
    case Fate::kLeftOut: return Standing::kSurvived;
    case Fate::kSameCode: return Standing::kSameCode;
    case Fate::kNotBuilt: return Standing::kNotBuilt;
    case Fate::kUntried: break;
  }
  return Standing::kUntried;
}

int64_t count_in(const MutateReport& report, Standing standing) {
  return std::ranges::count(report.chosen, standing, standing_of);
}

bool lacks_reason(const MutantResult& it) { return it.is_alive() && !it.reason; }
bool refutes_reason(const MutantResult& it) {
  return it.outcome.fate == Fate::kKilled && it.reason;
}

// The name has a line to itself, as a file of reasons wants it.
void print_mutant(const MutantResult& result, const std::string& what, std::ostream& out) {
  out << printable(result.mutant.file) << ':' << result.mutant.line << ": " << what << '\n'
      << "    " << printable(result.mutant.name) << '\n';
}

void print_survivors(const MutateReport& report, std::ostream& out) {
  for (const MutantResult& it : report.chosen) {
    if (refutes_reason(it)) {
      print_mutant(it, "KILLED by " + it.outcome.property + ", though it has a reason", out);
    }
    if (standing_of(it) != Standing::kSurvived) continue;
    std::string what = it.outcome.fate == Fate::kLeftOut ? "is not in the library" : "survives";
    if (it.reason) what += ": " + printable(it.reason->text);
    if (report.has_reasons && !it.reason) what += ", with NO REASON";
    print_mutant(it, what, out);
  }
}

void print_slowest_kill(const MutateReport& report, std::ostream& out) {
  uint64_t seed_count = 0;
  absl::Duration cpu_time;
  for (const MutantResult& it : report.chosen) {
    if (it.outcome.fate != Fate::kKilled) continue;
    seed_count = std::max(seed_count, it.outcome.seed_count);
    cpu_time = std::max(cpu_time, it.outcome.cpu_time);
  }
  out << absl::StrFormat("no kill took more than %s or %.1f s of CPU\n",
                         count_of(seed_count, "seed"), absl::ToDoubleSeconds(cpu_time));
}

Json mutant_json(const MutantResult& result) {
  const sim::mutate::Mutant& mutant = result.mutant;
  Json entry = {{"name", mutant.name},
                {"file", mutant.file},
                {"line", mutant.line},
                {"kind", sim::mutate::kKindNames.at(static_cast<size_t>(mutant.kind))},
                {"old", mutant.edit.old_text},
                {"new", mutant.edit.new_text},
                {"outcome", kStandingNames.at(static_cast<size_t>(standing_of(result))).key},
                {"seeds", result.outcome.seed_count},
                {"cpu_ms", absl::ToInt64Milliseconds(result.outcome.cpu_time)}};
  if (result.outcome.fate == Fate::kKilled) entry["property"] = result.outcome.property;
  if (result.is_alive()) entry["in_library"] = result.outcome.fate != Fate::kLeftOut;
  if (result.reason) entry["reason"] = result.reason->text;
  return entry;
}

}  // namespace

bool MutateReport::passes() const {
  return !has_reasons ||
         (count_in(*this, Standing::kUntried) == 0 && std::ranges::none_of(chosen, lacks_reason) &&
          std::ranges::none_of(chosen, refutes_reason));
}

void print_text(const MutateReport& report, std::ostream& out) {
  const int64_t killed_count = count_in(report, Standing::kKilled);
  const int64_t due_count = killed_count + count_in(report, Standing::kSurvived);
  print_survivors(report, out);
  out << (due_count != killed_count ? "\n" : "") << format_count(report.chosen.size()) << " of "
      << count_of(report.mutant_count, "mutant") << (report.interrupted ? ", interrupted\n" : "\n");
  Table table("rl");
  for (size_t index = 0; index < kStandingNames.size(); ++index) {
    const int64_t count = count_in(report, static_cast<Standing>(index));
    if (count != 0) table.add_row({format_count(count), kStandingNames[index].text});
  }
  table.print(out, "  ");
  if (due_count != 0) out << "score " << format_percent(killed_count, due_count) << '\n';
  if (killed_count != 0) print_slowest_kill(report, out);
  if (report.passes()) return;
  out << "FAILED: " << count_of(std::ranges::count_if(report.chosen, lacks_reason), "survivor")
      << " with no reason, " << std::ranges::count_if(report.chosen, refutes_reason)
      << " killed in spite of one, " << count_in(report, Standing::kUntried) << " not tried\n";
}

void print_json(const MutateReport& report, std::ostream& out) {
  Json document = {{"generated", report.mutant_count}};
  for (size_t index = 0; index < kStandingNames.size(); ++index)
    document[kStandingNames[index].key] = count_in(report, static_cast<Standing>(index));
  const auto killed_count = static_cast<double>(count_in(report, Standing::kKilled));
  const double due_count =
      killed_count + static_cast<double>(count_in(report, Standing::kSurvived));
  document["score"] = due_count == 0 ? Json() : Json(killed_count / due_count);
  document["interrupted"] = report.interrupted;
  document["mutants"] = json_list(report.chosen, mutant_json);
  print_document(document, out);
}

}  // namespace waitlab::report
