#include "sim/engine/seq_cst_order.h"

#include <optional>

namespace waitlab::sim {
namespace {

// A store's write, its reads, and a write that is only asked about, in that order.
constexpr uint32_t kRanksPerStore = 3;

template <typename Set>
Set either(Set one, const Set& other) {
  for (size_t i = 0; i < one.size(); ++i) one[i] = one[i] || other[i];
  return one;
}

}  // namespace

// Earlier accesses can be on a cycle only as what a later fence is ordered after.
[[gnu::noinline]] void SeqCstOrder::activate() {
  is_active_ = true;
  log_.clear();
  scratch_ = order_.add_clocks(1);
  for (WordId word = 0; word < stores_.word_count(); ++word) {
    for (StoreId id = stores_.at_age(word, 0); id != kNoStore; id = stores_[id].older) {
      const Store& store = stores_[id];
      for (ThreadId thread = 0; store.by.thread != kNoThread && thread < order_.thread_count();
           ++thread) {
        const Epoch epoch = order_.lane(store.first_seen, thread);
        if (epoch == HappensBefore::kNever) continue;
        log_.push_back({thread, epoch, 0, word, id, thread == store.by.thread});
      }
    }
  }
  // So that each thread's first in the log is its earliest.
  std::ranges::stable_sort(log_, {}, &Event::epoch);
  earlier_count_ = log_.size();
}

void SeqCstOrder::add_fence(ThreadId thread, Order order) {
  const ClockId clock = order_.add_clocks(1);
  order_.copy(clock, order_.now(thread));
  log_.push_back(
      {thread, order_.epoch(thread), clock, kNoWord, kNoStore, false, order == Order::kSeqCst});
}

[[gnu::noinline]] void SeqCstOrder::add(ThreadId thread, const Access& access) {
  add_fence(thread, access.order);
  log_.back().word = access.word;
  log_.back().store = access.store;
  log_.back().writes = access.writes;
}

void SeqCstOrder::rank_accesses() {
  // A forgotten store keeps rank 0, before all the rest.
  std::vector<uint32_t> ranks(stores_.store_count());
  uint32_t rank = kRanksPerStore * (stores_.store_count() + 1);
  for (WordId word = 0; word < stores_.word_count(); ++word) {
    for (StoreId id = stores_.at_age(word, 0); id != kNoStore; id = stores_[id].older) {
      ranks[id] = rank -= kRanksPerStore;
    }
  }
  for (Event& event : log_) {
    if (!event.is_fence()) event.rank = ranks[event.store] + (event.writes ? 0 : 1);
  }
}

bool SeqCstOrder::allows(ThreadId thread, std::span<const Access> accesses) {
  const size_t first_new = log_.size();
  order_.copy(scratch_, order_.now(thread));
  for (const Access& it : accesses) {
    if (!it.writes && acquires(it.order)) order_.join(scratch_, stores_[it.store].released);
    log_.push_back({thread, order_.epoch(thread), scratch_, it.word, it.store, it.writes,
                    it.order == Order::kSeqCst});
  }
  rank_accesses();
  if (log_.back().writes) log_.back().rank += kRanksPerStore - 1;

  // A new edge starts at a new access, or at a fence that is ordered before one. Of a thread's
  // fences the last is enough, since a cycle through an earlier one can be led through that.
  bool is_acyclic = true;
  ThreadSet tried = 0;
  for (size_t i = log_.size(); is_acyclic && i-- > earlier_count_;) {
    const Event& event = log_[i];
    const bool is_last_fence = event.is_fence() && (tried & thread_bit(event.thread)) == 0 &&
                               event.epoch <= order_.lane(scratch_, event.thread);
    if (!event.is_seq_cst || (i < first_new && !is_last_fence)) continue;
    if (is_last_fence) tried |= thread_bit(event.thread);
    is_acyclic = !reaches_itself(i);
  }
  log_.resize(first_new);
  return is_acyclic;
}

bool SeqCstOrder::reaches_itself(size_t start) const {
  EventSet reached(log_.size());
  reached[start] = true;
  for (;;) {
    EventSet next = after_psc(reached);
    if (next[start]) return true;
    next[start] = true;
    if (next == reached) return false;
    reached = std::move(next);
  }
}

// psc = ([SC] | [F];hb) ; scb ; ([SC] | hb?;[F])  |  [F] ; (hb | hb;eco;hb) ; [F]
// scb = po | po≠;hb;po≠ | hb on one word | mo | fr
SeqCstOrder::EventSet SeqCstOrder::after_psc(const EventSet& from) const {
  EventSet fences = from;
  for (size_t i = 0; i < log_.size(); ++i) fences[i] = from[i] && log_[i].is_fence();
  const EventSet fenced = after_hb(fences, false);
  const EventSet left = either(from, fenced);

  EventSet scb = after_eco(left);
  for (size_t i = 0; i < log_.size(); ++i) scb[i] = scb[i] && log_[i].writes;
  scb = either(either(scb, after_po(left, false)), after_hb(left, true));
  scb = either(scb, after_po(after_hb(after_po(left, true), false), true));

  const EventSet right = either(fenced, after_hb(either(scb, after_eco(fenced)), false));
  for (size_t i = 0; i < log_.size(); ++i) {
    scb[i] = log_[i].is_seq_cst && (scb[i] || (log_[i].is_fence() && right[i]));
  }
  return scb;
}

SeqCstOrder::EventSet SeqCstOrder::after_hb(const EventSet& from, bool on_one_word) const {
  const size_t width = order_.thread_count();
  // The epoch of each thread's first member so far, for all words or for each.
  std::vector<Epoch> firsts(width * (on_one_word ? stores_.word_count() : 1),
                            HappensBefore::kNever);
  EventSet after(log_.size());
  for (size_t i = 0; i < log_.size(); ++i) {
    const Event& event = log_[i];
    if (on_one_word && event.is_fence()) continue;
    Epoch* const first = &firsts[on_one_word ? width * event.word : 0];
    for (ThreadId thread = 0; i >= earlier_count_ && thread < width && !after[i]; ++thread) {
      after[i] = first[thread] <= order_.lane(event.clock, thread);
    }
    if (from[i]) first[event.thread] = std::min(first[event.thread], event.epoch);
  }
  return after;
}

SeqCstOrder::EventSet SeqCstOrder::after_po(const EventSet& from, bool on_another_word) const {
  // For each thread with a member so far: the word of them all, or else kNoWord.
  std::vector<std::optional<WordId>> words(order_.thread_count());
  EventSet after(log_.size());
  for (size_t i = earlier_count_; i < log_.size(); ++i) {
    const Event& event = log_[i];
    std::optional<WordId>& word = words[event.thread];
    after[i] = word && (!on_another_word || event.is_fence() || word != event.word);
    if (from[i]) word = word.value_or(event.word) == event.word ? event.word : kNoWord;
  }
  return after;
}

SeqCstOrder::EventSet SeqCstOrder::after_eco(const EventSet& from) const {
  std::vector<uint32_t> lowest(stores_.word_count(), UINT32_MAX);
  for (size_t i = 0; i < log_.size(); ++i) {
    if (!from[i] || log_[i].is_fence()) continue;
    lowest[log_[i].word] = std::min(lowest[log_[i].word], log_[i].rank);
  }
  EventSet after(log_.size());
  for (size_t i = 0; i < log_.size(); ++i) {
    after[i] = !log_[i].is_fence() && log_[i].rank > lowest[log_[i].word];
  }
  return after;
}

}  // namespace waitlab::sim
