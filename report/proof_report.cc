#include "report/proof_report.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "report/json.h"
#include "report/text.h"

namespace waitlab::report {
namespace {

using ProofVerdict = sim::Proof::Verdict;

constexpr std::array kProofVerdictNames = {"proved", "violated", "incomplete"};
constexpr std::array kCommonAssumptions = {
    "the subject reaches shared memory only through the test-bed, and keeps no mutable globals",
    "each process has a clock of its own, which moves only as that process waits or sleeps",
    "a process that finds a lock taken times one wait for it, and none if it captures nothing",
    "no violation depends on just when two different processes each made a read"};

struct PropertyLists {
  Cells held;
  Cells undecided;
  Cells unchecked;
  Cells violated;
};

PropertyLists sort_properties(const sim::Proof& proof) {
  PropertyLists lists;
  for (size_t i = 0; i < proof.verdicts.size(); ++i) {
    const sim::VerdictCounts& it = proof.verdicts[i];
    (it.violated != 0    ? lists.violated
     : it.undecided != 0 ? lists.undecided
     : it.held != 0      ? lists.held
                         : lists.unchecked)
        .push_back(sim::properties()[i].name);
  }
  return lists;
}

void print_list(std::string line, const Cells& names, std::ostream& out) {
  constexpr size_t kColumns = 100;
  for (const std::string& name : names) {
    if (line.size() + name.size() >= kColumns) out << std::exchange(line, "   ") << '\n';
    line.append(" ").append(printable(name));
  }
  if (!names.empty()) out << line << '\n';
}

std::string operation_text(const sim::Weakening& it, sim::Order order) {
  const std::string text = sim::AccountLine{.step = 1, .operation = {it.kind, order}}.what();
  return text.ends_with(" 0") ? text.substr(0, text.size() - 2) : text;
}

std::string weaker_text(const sim::Weakening& it) {
  const bool goes = it.kind >= sim::Operation::Kind::kFence && it.to == sim::Order::kRelaxed;
  return goes ? "nothing" : operation_text(it, it.to);
}

void print_needs(const ProofReport& report, std::ostream& out) {
  Table table("llll", {"at", "now", "as", ""});
  size_t spare_count = 0;
  for (const sim::Need& it : *report.needs) {
    spare_count += it.verdict == ProofVerdict::kProved ? 1 : 0;
    table.add_row({it.weakening.site.text(), operation_text(it.weakening, it.weakening.from),
                   weaker_text(it.weakening),
                   it.verdict == ProofVerdict::kProved ? "STILL PROVED"
                   : it.verdict == ProofVerdict::kViolated
                       ? "violates " + it.property + " in " + report.scenarios[it.proof].name
                       : "not known"});
  }
  table.print(out);
  out << spare_count << " of " << count_of(report.needs->size(), "weaker order")
      << " would still be proved, each alone and in these scenarios only.\n\n";
}

Json scenario_proof_json(const ScenarioProof& it) {
  Json entry = {{"name", it.name},
                {"verdict", kProofVerdictNames.at(static_cast<size_t>(it.proof.verdict))},
                {"executions", it.proof.execution_count},
                {"schedules", it.proof.schedule_count},
                {"orders", it.proof.order_count},
                {"properties", verdict_counts_json(it.proof.verdicts)},
                {"undecided", sort_properties(it.proof).undecided},
                {"assumptions", it.assumptions}};
  for (const char* assumption : kCommonAssumptions) entry["assumptions"] += assumption;
  if (it.proof.verdict == ProofVerdict::kIncomplete) {
    entry["reason"] = it.proof.obstacle;
    entry["share_done"] = it.proof.share_done;
  }
  return entry;
}

}  // namespace

ProofVerdict ProofReport::verdict() const {
  const auto any = [&](ProofVerdict verdict) {
    return std::ranges::any_of(scenarios, [&](auto& it) { return it.proof.verdict == verdict; });
  };
  if (any(ProofVerdict::kViolated)) return ProofVerdict::kViolated;
  const bool lacks_need =
      needs && std::ranges::count(*needs, ProofVerdict::kIncomplete, &sim::Need::verdict) != 0;
  return any(ProofVerdict::kIncomplete) || lacks_need ? ProofVerdict::kIncomplete
                                                      : ProofVerdict::kProved;
}

std::vector<std::string> assumptions_of(const sim::Scenario& scenario, const waitlab_traits& traits,
                                        uint32_t faults_max) {
  const sim::Settings& settings = scenario.settings;
  Cells faults;
  bool moves_stores = false;
  for (sim::FaultId id = 0; id < sim::kModelFaultCount && faults_max != 0; ++id) {
    if ((settings.faults >> id & 1) == 0) continue;
    const bool is_move = id == sim::fault_named("sink") || id == sim::fault_named("hoist");
    if (is_move && traits.movable_size == 0) continue;
    faults.emplace_back(sim::kFaults[id].name);
    moves_stores |= is_move;
  }
  Cells all = {settings.weak_memory != 0 ? "memory behaves as RC11 says"
                                         : "memory is sequentially consistent",
               faults.empty() ? "no fault strikes"
                              : absl::StrCat("at most ", count_of(faults_max, "fault"),
                                             " in a run, of: ", absl::StrJoin(faults, ", ")),
               absl::StrCat("a duration that is a range is as seed ", settings.seed, " draws it")};
  if (!faults.empty() && !moves_stores)
    all.emplace_back("the compiler moves no store to a process's own state");
  return all;
}

std::string progress_text(const sim::Proof& proof, absl::Duration elapsed) {
  std::string text = count_of(proof.execution_count, "execution");
  if (proof.share_done <= 0) return text;
  const double seconds_left =
      absl::ToDoubleSeconds(elapsed) * (1 - proof.share_done) / proof.share_done;
  return text + absl::StrFormat(", roughly %.2g%% of them; %.2g s to go at this rate",
                                100 * proof.share_done, seconds_left);
}

void print_text(const ScenarioProof& scenario, std::ostream& out) {
  const sim::Proof& proof = scenario.proof;
  const bool is_proved = proof.verdict == ProofVerdict::kProved;
  out << printable(scenario.name) << ": "
      << std::array{"PROVED for all ", "VIOLATED, after ", "INCOMPLETE, after "}.at(
             static_cast<size_t>(proof.verdict))
      << count_of(proof.execution_count, "execution") << " ("
      << count_of(proof.schedule_count, "schedule") << ", checked in "
      << count_of(proof.order_count, "order") << ")\n";
  if (scenario.failure) return print_text(*scenario.failure, out);
  if (!is_proved) {
    out << "  " << printable(proof.obstacle)
        << absl::StrFormat("; roughly %.2g%% of the search is done\n", 100 * proof.share_done);
  }
  const PropertyLists lists = sort_properties(proof);
  print_list(is_proved ? "  proved:" : "  held so far:", lists.held, out);
  print_list("  NOT PROVED, since some executions leave them undecided:", lists.undecided, out);
  print_list("  violated, and ignored:", lists.violated, out);
  out << "  " << lists.unchecked.size() << " more had nothing to check\n";
  for (const std::string& it : scenario.assumptions) out << "  assuming that " << it << '\n';
  out << std::endl;
}

void print_text(const ProofReport& report, std::ostream& out) {
  if (report.needs) print_needs(report, out);
  if (report.verdict() == ProofVerdict::kViolated) return;
  out << "All this is of " << printable(report.subject) << ", and assumes that\n";
  for (const char* assumption : kCommonAssumptions) out << "  " << assumption << '\n';
}

void print_json(const ProofReport& report, std::ostream& out) {
  uint64_t execution_count = 0;
  uint64_t schedule_count = 0;
  Json failures = Json::array();
  for (const ScenarioProof& it : report.scenarios) {
    execution_count += it.proof.execution_count;
    schedule_count += it.proof.schedule_count;
    if (!it.failure) continue;
    failures += violation_json(it.failure->violation);
    failures.back()["scenario"] = it.failure->scenario;
    if (!it.failure->file.empty()) failures.back()["file"] = it.failure->file;
  }
  Json document = {{"verdict", kProofVerdictNames.at(static_cast<size_t>(report.verdict()))},
                   {"executions", execution_count},
                   {"schedules", schedule_count},
                   {"failures", failures},
                   {"scenarios", json_list(report.scenarios, scenario_proof_json)}};
  if (report.needs) {
    document["weakenings"] = json_list(*report.needs, [](const sim::Need& it) {
      return Json{{"at", it.weakening.site.text()},
                  {"now", operation_text(it.weakening, it.weakening.from)},
                  {"as", weaker_text(it.weakening)},
                  {"verdict", kProofVerdictNames.at(static_cast<size_t>(it.verdict))},
                  {"invariant", it.property.empty() ? Json() : Json(it.property)}};
    });
  }
  print_document(document, out);
}

}  // namespace waitlab::report
