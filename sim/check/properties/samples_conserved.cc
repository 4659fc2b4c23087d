// The I/O histograms hold each flushed sample once.
#include "sim/check/evidence.h"
#include "sim/check/io_validity.h"
#include "sim/history/describe.h"

namespace waitlab::sim {
namespace {

struct IoSample {
  uint32_t slot;
  uint32_t backend_type;
  call::CountIo io;
  Interval counted;
  Interval flushed;
};

struct CellBounds {
  uint32_t backend_type = 0;
  uint32_t io = 0;
  Bounds operations;
  std::array<Bounds, WAITLAB_BUCKET_COUNT> buckets;
};

void add_sample(std::vector<CellBounds>& cells, const IoSample& sample, bool certain,
                uint32_t bucket_count) {
  auto cell = std::ranges::find_if(cells, [&](const CellBounds& it) {
    return it.backend_type == sample.backend_type && it.io == sample.io.io;
  });
  if (cell == cells.end()) cell = cells.insert(cell, {sample.backend_type, sample.io.io});
  uint32_t bucket = 0;
  while (bucket + 1 < bucket_count && sample.io.duration_ns >= int64_t{8192} << bucket) ++bucket;
  cell->operations.add(sample.io.operation_count, certain);
  cell->buckets[bucket].add(1, certain);
}

// These two return what is wrong, or nothing.
std::string compare_cell(const waitlab_io_cell& cell, const CellBounds& bounds) {
  if (!bounds.operations.hold(cell.operation_count)) {
    return "has the operations of " + describe(cell.kind) + " at " +
           bounds.operations.against(cell.operation_count);
  }
  for (size_t i = 0; i < WAITLAB_BUCKET_COUNT; ++i) {
    if (bounds.buckets[i].hold(cell.buckets[i])) continue;
    return "has bucket " + std::to_string(i) + " of " + describe(cell.kind) + " at " +
           bounds.buckets[i].against(cell.buckets[i]);
  }
  return "";
}

std::string compare_cells(const visit::Io& got, std::vector<CellBounds> expected) {
  std::erase_if(expected,
                [&](const CellBounds& it) { return it.backend_type != got.backend_type; });
  for (const waitlab_io_cell& cell : got.cells) {
    if (!is_timed_io(got.backend_type, cell.kind)) {
      return "has a cell for " + describe(cell.kind) + ", which is never timed";
    }
    const auto found = std::ranges::find(expected, io_code(cell.kind), &CellBounds::io);
    std::string wrong = compare_cell(cell, found == expected.end() ? CellBounds() : *found);
    if (!wrong.empty()) return wrong;
    if (found != expected.end()) expected.erase(found);
  }
  for (const CellBounds& left_out : expected) {
    std::string wrong = compare_cell({io_kind(left_out.io)}, left_out);
    if (!wrong.empty()) return wrong;
  }
  return "";
}

class SampleLedger {
 public:
  Verdict operator()(const Evidence& evidence) {
    const uint32_t bucket_count = evidence.scenario.settings.io_buckets;
    for (const IoSample& sample : flushed_) add_sample(earlier_, sample, true, bucket_count);
    flushed_.clear();
    processes_.resize(evidence.slots.size());
    for (const Call* call : evidence.other_calls) follow(*call);
    return evidence.each_visit<visit::Io>("no histogram was read", [&](auto& visit, auto& got) {
      return compare_cells(got, bounds_for(evidence, visit));
    });
  }

 private:
  struct Pending {
    uint32_t backend_type = 0;
    std::vector<IoSample> samples;
  };

  void follow(const Call& call) {
    Pending& pending = processes_[call.slot];
    if (const auto* start = as<call::StartProcess>(call.what)) pending = {start->backend_type};
    const auto* count = as<call::CountIo>(call.what);
    if (count != nullptr && is_timed_io(pending.backend_type, io_kind(count->io))) {
      pending.samples.push_back({call.slot, pending.backend_type, *count, call.when});
    }
    const auto* flush = as<call::FlushIo>(call.what);
    const bool may_flush = flush != nullptr && (flush->outcome == WAITLAB_IO_FLUSHED ||
                                                call.when.returned == kNeverTick);
    if (!may_flush && !is<call::Exit>(call.what)) return;
    for (IoSample& sample : pending.samples) flushed_.emplace_back(sample).flushed = call.when;
    pending.samples.clear();
  }

  [[nodiscard]] std::vector<CellBounds> bounds_for(const Evidence& evidence,
                                                   const Visit& read) const {
    std::vector<CellBounds> cells = earlier_;
    for (const IoSample& sample : flushed_) {
      const Interval when = read.in(sample.slot);
      if (sample.flushed.began > when.returned) continue;
      bool certain = sample.flushed.before(when);
      bool erased = false;
      for (const Visit* reset : evidence.visits) {
        if (!is<visit::ResetIo>(reset->what)) continue;
        const Interval cleared = reset->in(sample.slot);
        certain = certain && (cleared.before(sample.flushed) || read.before(*reset));
        erased = erased || (sample.flushed.before(cleared) && reset->before(read));
        evidence.probes.reach(Probe::kIoResetMissedPending,
                              sample.counted.before(cleared) && cleared.before(sample.flushed));
      }
      if (erased) continue;
      evidence.probes.reach(Probe::kSampleWithoutOperations,
                            certain && sample.io.operation_count == 0);
      add_sample(cells, sample, certain, evidence.scenario.settings.io_buckets);
    }
    return cells;
  }

  std::vector<Pending> processes_;  // By slot.
  std::vector<IoSample> flushed_;   // In this chapter.
  std::vector<CellBounds> earlier_;
};

}  // namespace

Property samples_conserved() { return {"samples-conserved", SampleLedger()}; }

}  // namespace waitlab::sim
