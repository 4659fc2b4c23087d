// A flush of I/O samples waits, declines or goes ahead as docs/recorder.md says.
#include "sim/check/evidence.h"
#include "sim/check/io_validity.h"

namespace waitlab::sim {
namespace {

constexpr int64_t kSecondNs = 1'000'000'000;

// One process's view of when it may and must flush.
struct Flusher {
  // Returns what is wrong with the outcome of this flush, or null.
  const char* judge(const Call& call, const call::FlushIo& flush, bool lock_may_be_busy,
                    Probes& probes) {
    const int64_t now_ns = call.first_clock_ns;
    const bool overdue = now_ns - put_off_since_ns.value_or(now_ns) >= 60 * kSecondNs;
    const bool too_soon = flushed_at_ns && now_ns - *flushed_at_ns < kSecondNs;
    const waitlab_io_flush outcome = flush.outcome;
    has_samples = outcome != WAITLAB_IO_FLUSHED;
    if (!has_samples) flushed_at_ns = now_ns;
    put_off_since_ns =
        has_samples ? std::optional(put_off_since_ns.value_or(now_ns)) : std::nullopt;
    probes.reach(Probe::kFlushRefused, outcome == WAITLAB_IO_REFUSED);
    probes.reach(Probe::kFlushTooSoon, outcome == WAITLAB_IO_TOO_SOON);
    probes.reach(Probe::kFlushOverdue, overdue && !flush.force);

    if (flush.force || overdue)
      return has_samples ? "put off a flush that was forced or overdue" : nullptr;
    if (call.blocked) return "waited for the lock in a flush that must not wait";
    if (too_soon != (outcome == WAITLAB_IO_TOO_SOON)) return "did not keep to one flush a second";
    return outcome == WAITLAB_IO_REFUSED && !lock_may_be_busy ? "was refused a free lock" : nullptr;
  }

  uint32_t backend_type = 0;
  bool has_samples = false;
  std::optional<int64_t> flushed_at_ns;
  std::optional<int64_t> put_off_since_ns;
};

bool others_use_io(const Evidence& evidence, const Call& call, const call::FlushIo& flush) {
  const auto visits_too = [&](const Visit* other) {
    return is<visit::Io, visit::ResetIo>(other->what) && other->in(call.slot).overlaps(call.when);
  };
  const auto flushes_too = [&](const Call* other) {
    return other->slot != call.slot && is<call::FlushIo, call::Exit>(other->what) &&
           other->when.overlaps(flush.when[other->slot]);
  };
  return std::ranges::any_of(evidence.visits, visits_too) ||
         std::ranges::any_of(evidence.other_calls, flushes_too);
}

}  // namespace

Property flush_policy() {
  return {"flush-policy", [flushers = std::vector<Flusher>()](const Evidence& evidence) mutable {
            Verdict verdict = Verdict::nothing_to_check("no samples were flushed");
            flushers.resize(evidence.slots.size());
            for (const Call* call : evidence.other_calls) {
              Flusher& flusher = flushers[call->slot];
              if (const auto* start = as<call::StartProcess>(call->what))
                flusher = {start->backend_type};
              if (const auto* count = as<call::CountIo>(call->what)) {
                flusher.has_samples |= is_timed_io(flusher.backend_type, io_kind(count->io));
              }
              const auto* flush = as<call::FlushIo>(call->what);
              if (flush == nullptr || !flusher.has_samples || call->when.returned == kNeverTick)
                continue;
              const char* wrong = flusher.judge(
                  *call, *flush, others_use_io(evidence, *call, *flush), evidence.probes);
              verdict.merge(
                  wrong == nullptr
                      ? Verdict::held()
                      : Verdict::violated(evidence.scenario.slot_name(call->slot) + ' ' + wrong));
            }
            return verdict;
          }};
}

}  // namespace waitlab::sim
