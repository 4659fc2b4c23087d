#include "sim/check/checker.h"

#include <waitlab/subject.h>

#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

std::vector<Property>& all_properties() {
#define WAITLAB_MAKE_PROPERTY(name) name(),
  static std::vector<Property> all = {WAITLAB_PROPERTIES(WAITLAB_MAKE_PROPERTY)};
  return all;
}

void probe_call(const Call& call, Probes& probes) {
  probes.reach(Probe::kStaleLoad, call.saw_stale);
  probes.reach(Probe::kHookThrew, call.hook_threw);
  probes.reach(Probe::kLockContended, call.blocked);
  const bool is_start = is<call::StartWait>(call.what);
  probes.reach(Probe::kDiedMidWrite, is_start && call.when.returned == kNeverTick);
  if (!call.interrupted) return;
  probes.reach(Probe::kSignalInBeginHook, is_start);
  probes.reach(Probe::kSignalInEndHook, is<call::EndWait>(call.what));
  probes.reach(Probe::kSignalInMarker, is<call::Observe>(call.what) && call.read_clock);
}

}  // namespace

std::span<const Property> properties() { return all_properties(); }

void add_property(Property property) { all_properties().push_back(std::move(property)); }

std::vector<Violation> Findings::violations() const {
  std::vector<Violation> found;
  for (size_t i = 0; i < verdicts.size(); ++i) {
    if (verdicts[i].is_violated()) found.push_back({properties()[i].name, verdicts[i].detail});
  }
  return found;
}

Checker::Checker(const Scenario& scenario, uint32_t features)
    : scenario_(scenario),
      has_scopes_((features & WAITLAB_HAS_SCOPES) != 0),
      requests_(scenario.slot_count()),
      findings_{std::vector<Verdict>(properties().size())} {
  const uint32_t slot_count = scenario.slot_count();
  slots_.reserve(slot_count);
  while (slots_.size() < slot_count)
    slots_.emplace_back(scenario.settings, features, traits_, probes_);
  checks_.reserve(properties().size());
  for (const Property& property : properties()) checks_.push_back(property.check);
}

void Checker::sort(const Event& event, Evidence& evidence) {
  const auto follow_request = [&](const auto& it) { requests_.follow(it); };
  match(
      event,
      [&](const Call& it) {
        slots_[it.slot].follow(it);
        if (keeper_) requests_.follow(it);
        probe_call(it, probes_);
        if (is<call::Observe>(it.what)) return;
        (is<call::StartWait, call::EndWait>(it.what) ? evidence.timed_calls : evidence.other_calls)
            .push_back(&it);
      },
      [&](const Visit& it) {
        probes_.reach(Probe::kStaleLoad, it.saw_stale);
        evidence.visits.push_back(&it);
      },
      [&](const RequestBegun& it) { follow_request(it); },
      [&](const RequestExecuted& it) { follow_request(it); },
      [&](const RequestFailed& it) { follow_request(it); },
      [&](const FaultStruck& it) {
        probes_.reach(Probe::kClockStalled, it.fault == fault_named("stall"));
        evidence.server.has_fault_struck = true;
      },
      [&](const Answer& it) { evidence.server.follow(it); },
      [&](const ServerWait& it) { evidence.server.follow(it); },
      [&](const ServerRun& it) {
        evidence.server.run = &it;
        for (size_t i = 0; i < properties().size(); ++i) {
          if (std::ranges::count(it.watched, properties()[i].name) != 0)
            findings_.verdicts[i].merge(Verdict::held());
        }
      },
      [&](const Misconduct& it) {
        const auto property = std::ranges::find(properties(), it.property, &Property::name);
        WAITLAB_CHECK(property != properties().end());
        const std::string who = it.slot == kNobody ? "" : scenario_.slot_name(it.slot) + ' ';
        findings_.verdicts[property - properties().begin()].merge(
            Verdict::violated(who + it.detail));
      },
      [&](const TraitsDeclared& it) { traits_ = it.traits; },
      [&](const LeaksSought&) { evidence.leaks_were_sought = true; },
      [&](const CutShort&) { is_cut_short_ = true; },
      [&](const AccessesUnwatched&) { accesses_are_watched_ = false; },
      // These say nothing about the subject.
      [](const Note&) {}, [](const Sample&) {}, [](const Lap&) {}, [](const UntimedWait&) {});
}

const Findings& Checker::read(const History& chapter, bool is_last) {
  for (const JudgedTrace& judged : traces_) {
    for (const Recording::Backend& backend : judged.judge.recording().backends) {
      if (backend.until != kNeverTick) requests_.forget_before(backend.slot, backend.until);
    }
  }
  traces_.clear();
  if (!keeper_ && (keeps_trace || std::ranges::any_of(scenario_.actors, &Actor::is_client))) {
    keeper_.emplace(scenario_, requests_);
  }

  Evidence evidence = {scenario_, chapter, slots_, traits_, probes_};
  evidence.timed_calls.reserve(chapter.events.size());
  evidence.other_calls.reserve(32);
  evidence.visits.reserve(32);
  for (const Event& event : chapter.events) sort(event, evidence);
  evidence.accesses_were_watched = accesses_are_watched_;
  for (const Visit* visit : evidence.visits) {
    if (!is<visit::Sweep>(visit->what)) continue;
    probes_.reach(Probe::kOrphanSwept, visit->result == WAITLAB_OK && visit->has_returned());
    for (uint32_t slot = 0; slot < slots_.size(); ++slot)
      slots_[slot].follow_sweep(visit->in(slot));
  }
  for (const Visit* visit : evidence.visits) {
    if (!is<visit::Trace>(visit->what) || !visit->has_returned()) continue;
    if (visit->result == WAITLAB_ABSENT && keeper_) keeper_->end_ring(visit->slot);
    if (visit->result != WAITLAB_OK) continue;
    const RingRead& read = evidence.ring_reads.emplace_back(*visit, slots_[visit->slot]);
    if (keeper_ && read.got->is_kept) keeper_->add(read);
  }
  for (Recording& piece : keeper_ ? keeper_->take_pieces(is_last) : std::vector<Recording>()) {
    traces_.emplace_back(Judge(scenario_, requests_, std::move(piece)), has_scopes_);
  }
  evidence.traces = traces_;

  for (size_t i = 0; i < checks_.size(); ++i) {
    const bool applies = !is_cut_short_ || properties()[i].applies_if_cut_short;
    // Most are about the model, and would have had nothing to check in a real server anyway.
    if (!applies && evidence.server.run != nullptr && checks_[i]) {
      const Verdict verdict = checks_[i](evidence);
      if (verdict.outcome == Verdict::Outcome::kNothingToCheck) {
        findings_.verdicts[i].merge(verdict);
        continue;
      }
    }
    findings_.verdicts[i].merge(!applies     ? Verdict::unchecked("the run was cut short")
                                : checks_[i] ? checks_[i](evidence)
                                             : Verdict::held());
  }
  if (on_evidence) on_evidence(evidence);
  findings_.probes = probes_.set;
  if (!is_last) forget_what_was_checked(evidence);
  return findings_;
}

void Checker::forget_what_was_checked(const Evidence& evidence) {
  // Only each ring's last read counts, since forgetting moves its entries.
  std::vector<const TrueRing*> done;
  for (size_t i = evidence.ring_reads.size(); i-- > 0;) {
    const RingRead& read = evidence.ring_reads[i];
    const RingRead::Match* match = read.best();
    if (match == nullptr || match->entries.empty() || match->is_ambiguous || !read.got->is_kept ||
        std::ranges::count(done, match->ring) != 0) {
      continue;
    }
    done.push_back(match->ring);
    slots_[read.visit->slot].forget_through(*match->ring, match->entries.back(),
                                            read.got->records.back().position);
  }
  for (SlotTruth& slot : slots_) slot.sum_up();
}

Findings Checker::check_without(Cut cut) const {
  WAITLAB_CHECK(traces_.size() == 1);
  const JudgedTrace rest(Judge(scenario_, requests_, traces_[0].judge.recording().without(cut)),
                         has_scopes_);
  const History no_events;
  Probes probes;
  const Evidence evidence = {.scenario = scenario_,
                             .history = no_events,
                             .slots = slots_,
                             .traits = traits_,
                             .probes = probes,
                             .traces = {&rest, 1}};
  Findings findings;
  for (const Property& property : properties()) {
    const auto check = property.check;  // A copy, since it may keep state.
    findings.verdicts.push_back(check ? check(evidence) : Verdict());
  }
  findings.probes = probes.set;
  return findings;
}

}  // namespace waitlab::sim
