#include "properties/proof/rc11.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace waitlab::rc11 {
namespace {

// Row a has bit b if a is related to b.
struct Relation {
  std::array<uint32_t, 24> rows{};

  template <typename Holds>
  static Relation where(size_t count, Holds holds) {
    Relation made;
    for (size_t a = 0; a < count; ++a) {
      for (size_t b = 0; b < count; ++b) made.rows.at(a) |= holds(a, b) ? 1U << b : 0;
    }
    return made;
  }
  Relation operator|(Relation other) const {
    for (size_t a = 0; a < rows.size(); ++a) other.rows[a] |= rows[a];
    return other;
  }
  Relation operator&(Relation other) const {
    for (size_t a = 0; a < rows.size(); ++a) other.rows[a] &= rows[a];
    return other;
  }
  // The paper's semicolon.
  Relation operator*(const Relation& other) const {
    Relation made;
    for (size_t a = 0; a < rows.size(); ++a) {
      for (uint32_t left = rows[a]; left != 0; left &= left - 1)
        made.rows[a] |= other.rows[std::countr_zero(left)];
    }
    return made;
  }
  [[nodiscard]] Relation plus() const {
    Relation made = *this;
    for (size_t via = 0; via < rows.size(); ++via) {
      for (uint32_t& row : made.rows) row |= (row >> via & 1) != 0 ? made.rows[via] : 0;
    }
    return made;
  }
  [[nodiscard]] bool is_irreflexive() const {
    for (size_t a = 0; a < rows.size(); ++a) {
      if ((rows[a] >> a & 1) != 0) return false;
    }
    return true;
  }
};

struct Event {
  enum Kind : char { kRead, kWrite, kFence };

  Kind kind;
  size_t thread;
  const Instruction* instruction;
  Mode mode;
  bool is_update = false;
  int source = -1;  // For a read: the write, or -1 for the initial value.
  int place = 0;    // For a write: in its word's order, from 1.
};

class Candidates {
 public:
  Candidates(std::vector<Event> events, std::set<std::string>& found)
      : events_(std::move(events)), found_(found) {
    for (size_t i = 0; i < events_.size(); ++i) {
      if (events_[i].kind == Event::kWrite)
        orders_.at(events_[i].instruction->word).push_back(int(i));
    }
  }

  void choose_sources(size_t index) {
    if (index == events_.size()) return choose_order(0);
    Event& read = events_[index];
    if (read.kind != Event::kRead) return choose_sources(index + 1);
    std::vector<int> sources = orders_[read.instruction->word];
    sources.push_back(-1);
    for (const int source : sources) {
      read.source = source;
      const bool matches = value_of(source) == read.instruction->expected;
      const Instruction::Kind kind = read.instruction->kind;
      if (kind == Instruction::Kind::kStrongCas && matches != read.is_update) continue;
      if (kind == Instruction::Kind::kWeakCas && read.is_update && !matches) continue;
      choose_sources(index + 1);
    }
  }

 private:
  [[nodiscard]] int value_of(int write) const {
    return write < 0 ? 0 : events_[write].instruction->value;
  }
  [[nodiscard]] int place_of(size_t index) const {
    const Event& it = events_[index];
    return it.kind == Event::kWrite ? it.place : it.source < 0 ? 0 : events_[it.source].place;
  }

  void choose_order(size_t word) {
    if (word == orders_.size()) return keep_if_consistent();
    std::vector<int>& order = orders_[word];
    do {
      for (size_t i = 0; i < order.size(); ++i) events_[order[i]].place = int(i) + 1;
      // Atomicity: an update's write comes directly after what its read, the event before, read.
      const auto is_atomic = [&](int write) {
        return !events_[write].is_update || place_of(write) == place_of(write - 1) + 1;
      };
      if (std::all_of(order.begin(), order.end(), is_atomic)) choose_order(word + 1);
    } while (std::next_permutation(order.begin(), order.end()));
  }

  void keep_if_consistent() {
    if (!is_consistent()) return;
    std::vector<int> reads;
    for (const Event& it : events_) {
      if (it.kind == Event::kRead) reads.push_back(value_of(it.source));
    }
    std::vector<std::vector<int>> stores(orders_.begin(), orders_.end());
    for (std::vector<int>& order : stores) {
      for (int& write : order) write = value_of(write);
    }
    found_.insert(execution_text(reads, stores));
  }

  [[nodiscard]] bool is_consistent() const {
    const std::vector<Event>& e = events_;
    const auto pairs = [&](auto holds) { return Relation::where(e.size(), holds); };
    const auto those = [&](auto holds) {
      return pairs([&](size_t a, size_t b) { return a == b && holds(e[a]); });
    };
    const auto share_word = [&](size_t a, size_t b) {
      return e[a].kind != Event::kFence && e[b].kind != Event::kFence &&
             e[a].instruction->word == e[b].instruction->word;
    };
    const Relation po =
        pairs([&](size_t a, size_t b) { return e[a].thread == e[b].thread && a < b; });
    const Relation rf = pairs(
        [&](size_t a, size_t b) { return e[b].kind == Event::kRead && e[b].source == int(a); });
    if (!(po | rf).plus().is_irreflexive()) return false;

    const Relation mo_fr = pairs([&](size_t a, size_t b) {
      return share_word(a, b) && e[b].kind == Event::kWrite && place_of(a) < place_of(b);
    });
    const Relation eco = (rf | mo_fr).plus();
    const Relation rmw = pairs([&](size_t a, size_t b) {
      return e[a].kind == Event::kRead && e[a].is_update && b == a + 1;
    });
    const Relation id = those([](auto&) { return true; });
    const Relation fence = those([](auto& it) { return it.kind == Event::kFence; });
    const Relation release =
        those([](auto& it) { return it.kind != Event::kRead && it.mode >= Mode::kRelease; });
    const Relation acquire = those([](auto& it) {
      return it.kind != Event::kWrite && it.mode != Mode::kRelaxed && it.mode != Mode::kRelease;
    });
    const Relation sw =
        release * (id | fence * po) * (id | (rf * rmw).plus()) * rf * (id | po * fence) * acquire;
    const Relation hb = (po | sw).plus();
    if (!(hb * (id | eco)).is_irreflexive()) return false;

    const Relation sc = those([](auto& it) { return it.mode == Mode::kSeqCst; });
    const Relation sc_fence = sc & fence;
    const Relation po_elsewhere = po & pairs([&](size_t a, size_t b) { return !share_word(a, b); });
    const Relation scb = po | po_elsewhere * hb * po_elsewhere | (hb & pairs(share_word)) | mo_fr;
    const Relation base = (sc | sc_fence * hb) * scb * (sc | hb * sc_fence);
    return (base | sc_fence * (hb | hb * eco * hb) * sc_fence).plus().is_irreflexive();
  }

  std::vector<Event> events_;
  std::array<std::vector<int>, kWordCount> orders_;
  std::set<std::string>& found_;
};

bool is_cas(const Instruction& it) {
  return it.kind == Instruction::Kind::kStrongCas || it.kind == Instruction::Kind::kWeakCas;
}

// `successes` has a bit for each compare-exchange.
std::vector<Event> events_of(const Program& program, uint32_t successes) {
  using enum Instruction::Kind;
  std::vector<Event> events;
  for (size_t thread = 0; thread < program.size(); ++thread) {
    for (const Instruction& it : program[thread]) {
      const bool is_update = it.kind == kExchange || (is_cas(it) && (successes & 1) != 0);
      if (is_cas(it)) successes >>= 1;
      const Event::Kind first = it.kind == kFence   ? Event::kFence
                                : it.kind == kStore ? Event::kWrite
                                                    : Event::kRead;
      events.push_back(
          {first, thread, &it, is_cas(it) && !is_update ? it.mode_on_failure : it.mode, is_update});
      if (is_update) events.push_back({Event::kWrite, thread, &it, it.mode, true});
    }
  }
  return events;
}

}  // namespace

std::string execution_text(const std::vector<int>& reads,
                           const std::vector<std::vector<int>>& stores) {
  std::string text = "reads";
  for (const int value : reads) text.append(" ").append(std::to_string(value));
  text += " stores";
  for (const std::vector<int>& order : stores) {
    for (const int value : order) text.append(" ").append(std::to_string(value));
    text += " |";
  }
  return text;
}

std::set<std::string> executions_of(const Program& program) {
  std::ptrdiff_t cas_count = 0;
  for (const std::vector<Instruction>& thread : program)
    cas_count += std::count_if(thread.begin(), thread.end(), is_cas);
  std::set<std::string> found;
  for (uint32_t successes = 0; successes < 1U << cas_count; ++successes) {
    Candidates(events_of(program, successes), found).choose_sources(0);
  }
  return found;
}

}  // namespace waitlab::rc11
