#include "sim/live/narrator.h"

#include <absl/strings/str_cat.h>

#include <charconv>

namespace waitlab::sim::live {
namespace {

std::string describe(const SourcePlace& place) {
  const std::string function = place.function.empty() ? "" : " in " + place.function + "()";
  return place.file.empty() ? "an unknown line" + function
                            : absl::StrCat(place.file, ":", place.line, function);
}

Operation operation_of(StepKind kind) {
  using enum Operation::Kind;
  switch (kind) {
    case StepKind::kLoad: return {kLoad};
    case StepKind::kStore: return {kStore};
    case StepKind::kUpdate: return {kAdd, Order::kSeqCst};
    case StepKind::kReadBarrier: return {kFence, Order::kAcquire};
    case StepKind::kWriteBarrier: return {kFence, Order::kRelease};
    case StepKind::kFullBarrier: return {kFence, Order::kSeqCst};
    case StepKind::kCall: break;
  }
  return {kCall};
}

// On x86-64 a load misses a store only while that is in its writer's buffer. The buffer empties in
// order, for everyone at once, and wholly at a full barrier.
class StoreBuffers {
 public:
  explicit StoreBuffers(std::vector<const LoggedEntry*> steps) : steps_(std::move(steps)) {}

  [[nodiscard]] bool allow(size_t load) const {
    const size_t missed = first_missed(load);
    const size_t drained = drained_by(missed, load);
    // The load could have been made before then, unless its process knows of something later.
    for (size_t i = missed; i < load; ++i) {
      if (steps_[i]->thread != steps_[load]->thread) continue;
      if (i >= drained && is_full_barrier(i)) return false;
      const size_t source = source_of(i);
      if (source == kNone || source < missed) continue;
      if (source >= drained || steps_[source]->thread == steps_[missed]->thread) return false;
    }
    return true;
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  [[nodiscard]] StepKind kind_of(size_t i) const { return StepKind{steps_[i]->detail}; }
  [[nodiscard]] bool is_full_barrier(size_t i) const {
    return kind_of(i) == StepKind::kUpdate || kind_of(i) >= StepKind::kFullBarrier;
  }
  [[nodiscard]] bool writes_under(size_t i, size_t load) const {
    const LoggedEntry& store = *steps_[i];
    return (kind_of(i) == StepKind::kStore || kind_of(i) == StepKind::kUpdate) &&
           store.offset < steps_[load]->offset + steps_[load]->size &&
           steps_[load]->offset < store.offset + store.size;
  }
  // The store of another process that this step read, if it is a load.
  [[nodiscard]] size_t source_of(size_t load) const {
    const StepId from = steps_[load]->read_from;
    if (kind_of(load) != StepKind::kLoad || from.thread == steps_[load]->thread) return kNone;
    for (size_t i = load; from.thread != kNoThread && i-- > 0;) {
      if (steps_[i]->thread == from.thread && steps_[i]->step == from.step) return i;
    }
    return kNone;
  }
  [[nodiscard]] size_t first_missed(size_t load) const {
    const StepId from = steps_[load]->read_from;
    size_t missed = load;
    for (size_t i = load; i-- > 0;) {
      if (steps_[i]->thread == from.thread && steps_[i]->step == from.step) break;
      if (writes_under(i, load)) missed = i;
    }
    return missed;
  }
  // The first step by which that store must have left its buffer.
  [[nodiscard]] size_t drained_by(size_t store, size_t limit) const {
    const uint8_t writer = steps_[store]->thread;
    for (size_t i = store; i < limit; ++i) {
      if (steps_[i]->thread == writer && is_full_barrier(i)) return i;
      const size_t source = source_of(i);
      if (source != kNone && source >= store && steps_[source]->thread == writer) return i;
    }
    return limit;
  }

  std::vector<const LoggedEntry*> steps_;
};

}  // namespace

Narrator::Narrator(const BuiltExtension& extension)
    : library_(extension.library), sources_(extension.sources) {}

const Symboliser& Narrator::symboliser() {
  if (!symboliser_) symboliser_.emplace(library_, sources_);
  return *symboliser_;
}

const SourcePlace& Narrator::place_of(CodeOffset code) {
  const auto [place, is_new] = places_.try_emplace(code);
  if (is_new && code != 0) place->second = symboliser().locate(code - 1);
  return place->second;
}

std::string Narrator::expand(std::string_view text, const ThreadMap& threads) {
  std::string expanded;
  while (!text.empty()) {
    const bool is_code = text.starts_with("{@");
    uint32_t number = 0;
    const char* const end = text.data() + text.size();
    const char* const after =
        is_code || text.starts_with("{#")
            ? std::from_chars(text.data() + 2, end, number, is_code ? 16 : 10).ptr
            : end;
    if (after == end || *after != '}') {
      expanded += text[0];
      text.remove_prefix(1);
      continue;
    }
    expanded += is_code ? describe(place_of(number)) : threads.name_of(number % kThreadsMax);
    text.remove_prefix(after + 1 - text.data());
  }
  return expanded;
}

std::vector<std::string> Narrator::describe_frame(const LoggedEntry& frame) {
  const size_t newline = std::min(frame.text.find('\n'), frame.text.size());
  const std::string object = std::filesystem::path(frame.text.substr(0, newline)).filename();
  const std::string symbol(frame.text.substr(std::min(newline + 1, frame.text.size())));
  if (object != library_.filename()) {
    return {symbol.empty() ? absl::StrCat(object, "+0x", absl::Hex(frame.value))
                           : absl::StrCat(symbol, "() in ", object)};
  }
  std::vector<std::string> lines;
  for (const SourcePlace& place : symboliser().frames(frame.value))
    lines.push_back(describe(place));
  return lines;
}

AccountLine Narrator::describe_step(const LoggedEntry& step, const ThreadMap& threads) {
  const SourcePlace& place = place_of(step.code);
  AccountLine line = {.thread = threads.slot_of(step.thread),
                      .step = step.step,
                      .operation = operation_of(StepKind{step.detail}),
                      .value = step.value,
                      .read_from = step.read_from,
                      .is_stale = step.is_stale,
                      .newest = step.newest};
  if (line.read_from.thread != kNoThread)
    line.read_from.thread = threads.slot_of(step.read_from.thread);
  line.operation.size = step.size;
  line.operation.address = step.offset;
  line.operation.site = {place.file.c_str(), static_cast<int>(place.line)};
  if (line.operation.kind == Operation::Kind::kCall) {
    line.remark = ' ' + std::string(step.text);
  } else if (step.size != 0) {
    line.remark = ": " + (place.expression.empty() ? expand(step.text, threads) : place.expression);
  }
  if (step.size > sizeof step.value) absl::StrAppend(&line.remark, ", ", step.size, " bytes");
  if (!place.function.empty()) absl::StrAppend(&line.remark, ", in ", place.function, "()");
  return line;
}

std::string hardware_needed(const std::vector<LoggedEntry>& entries, const ThreadMap& threads) {
  std::vector<const LoggedEntry*> steps;
  for (const LoggedEntry& entry : entries) {
    if (entry.kind == EntryKind::kStep) steps.push_back(&entry);
  }
  const StoreBuffers buffers(steps);
  bool has_stale_load = false;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (!steps[i]->is_stale) continue;
    has_stale_load = true;
    if (buffers.allow(i)) continue;
    return absl::StrCat("x86 could not give the stale load at step ", steps[i]->step, " of ",
                        threads.name_of(steps[i]->thread),
                        ". That takes weaker hardware, such as ARM or POWER, or a compiler that "
                        "reorders the accesses");
  }
  return has_stale_load
             ? "x86 could show this too: each stale load misses a store that is still buffered"
             : "";
}

}  // namespace waitlab::sim::live
