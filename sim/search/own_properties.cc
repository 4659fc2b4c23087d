#include "sim/search/own_properties.h"

#include <dlfcn.h>

#include <filesystem>

#include "sim/search/owner_names.h"

namespace waitlab::sim {
namespace {

// A library adds its properties as it is loaded, when nothing may be thrown.
std::string* refusal_of_library = nullptr;

void add_true_waits(const Evidence& evidence, std::vector<testbed::Wait>& waits) {
  std::optional<OwnerNames> names;
  if (!evidence.traces.empty()) names.emplace(evidence.traces[0].judge);
  for (uint32_t slot = 0; slot < evidence.slots.size(); ++slot) {
    for (const Entry& it : evidence.slots[slot].lifetime.waits) {
      waits.push_back({evidence.scenario.slot_name(slot), 0,
                       evidence.scenario.events.label_of(it.detail), it.timestamp_ns, it.value,
                       names ? names->owner(it.cause.label.owner) : "<background>",
                       !it.is_required()});
    }
  }
  evidence.history.each<ServerWait>([&](const ServerWait& it) {
    waits.push_back({"", it.pid, it.event, it.ended_ns, it.ended_ns - it.began_ns});
  });
}

Verdict ask(testbed::Verdict (*check)(const testbed::History&), const Evidence& evidence) {
  testbed::Verdict verdict = check(public_history(evidence));
  if (verdict.outcome == testbed::Verdict::Outcome::kHeld) return Verdict::held();
  return verdict.outcome == testbed::Verdict::Outcome::kViolated
             ? Verdict::violated(std::move(verdict.reason))
             : Verdict::unchecked(std::move(verdict.reason));
}

}  // namespace

testbed::History public_history(const Evidence& evidence) {
  const auto name_of = [&](uint32_t slot) {
    return slot == kNobody ? "" : evidence.scenario.slot_name(slot);
  };
  testbed::History history;
  add_true_waits(evidence, history.waits);
  for (const Visit* it : evidence.visits) {
    const auto* trace = as<visit::Trace>(it->what);
    const auto* statistics = as<visit::Statistics>(it->what);
    if (!it->has_returned() || (trace == nullptr && statistics == nullptr)) continue;
    testbed::Read& read = history.reads.emplace_back(testbed::Read{
        trace != nullptr ? testbed::Read::Kind::kTrace : testbed::Read::Kind::kStatistics,
        name_of(it->reader), name_of(it->slot), it->result, it->saw_stale});
    if (trace != nullptr) read.records = trace->records, read.lost_count = trace->read.lost_count;
    if (statistics != nullptr) read.rows = statistics->rows;
  }
  for (const Answer* it : evidence.server.answers) {
    history.answers.push_back({name_of(it->slot), it->sql, it->columns, it->rows, it->sqlstate});
  }
  evidence.history.each<FaultStruck>([&](const FaultStruck& it) {
    history.faults.push_back({name_of(it.slot), std::string(kFaults.at(it.fault).name)});
  });
  return history;
}

void load_properties(const std::string& path) {
  const size_t known_count = properties().size();
  std::string refusal;
  refusal_of_library = &refusal;
  const void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_LAZY | RTLD_LOCAL);
  refusal_of_library = nullptr;
  if (library == nullptr) throw InputError(path, 0, std::string("cannot load it: ") + dlerror());
  if (!refusal.empty()) throw InputError(path, 0, refusal);
  if (properties().size() == known_count) throw InputError(path, 0, "it adds no WAITLAB_PROPERTY");
}

}  // namespace waitlab::sim

bool waitlab::testbed::waitlab_add_property(int layout_version, const char* name,
                                            Verdict (*check)(const History&)) {
  std::string hyphenated = name;
  std::ranges::replace(hyphenated, '_', '-');
  const std::string refusal =
      layout_version != kLayoutVersion
          ? "it was built for another version of waitlab; build it again"
      : std::ranges::count(sim::properties(), hyphenated, &sim::Property::name) != 0
          ? "there is already a property " + in_quotes(hyphenated)
          : "";
  if (refusal.empty()) {
    sim::add_property(
        {hyphenated, [check](const sim::Evidence& it) { return sim::ask(check, it); }});
    return true;
  }
  if (sim::refusal_of_library == nullptr) throw InputError(refusal);
  *sim::refusal_of_library = refusal;
  return false;
}
