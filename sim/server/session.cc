#include "sim/server/session.h"

#include <algorithm>

#include "sim/scenario/print.h"

namespace waitlab::sim {

Address AddressPool::take() {
  Address address;
  address.pool_ = this;
  address.index_ = std::find(taken_.begin(), taken_.end(), 0) - taken_.begin();
  if (address.index_ == taken_.size()) taken_.push_back(0);
  taken_[address.index_] = 1;
  return address;
}

void Session::analyzed(int64_t query_id) {
  note("PA");
  process.observe({.kind = WAITLAB_ANALYZED, .query_id = query_id});
}

void Session::enter(waitlab_frame frame, int64_t query_id, uintptr_t executor,
                    std::string_view tag) {
  constexpr std::array<std::string_view, 5> kTokens = {"PL", "XS", "XR", "XF", "XE"};
  if (cluster_.keeps_notes) {
    note(frame == WAITLAB_UTILITY ? "U(" + std::string(tag) + ")" : std::string(kTokens[frame]));
  }
  const waitlab_signal signal = {
      .kind = WAITLAB_ENTER, .frame = frame, .query_id = query_id, .address = executor};
  const Nesting outer = process.nesting;
  if (outer == Nesting::kTopLevel && !frames_.empty()) process.nesting = Nesting::kNested;
  if (frames_.empty()) process.query_id = query_id;
  frames_.push_back({signal, process.notes().size()});
  process.observe(signal);
  process.nesting = outer;
}

void Session::exit_frame(waitlab_signal_kind how) {
  Frame frame = frames_.back();
  frames_.pop_back();
  if (frames_.empty()) process.query_id.reset();
  std::vector<Note>& notes = process.notes();
  if (cluster_.keeps_notes && (how == WAITLAB_UNWIND || notes.size() != frame.note_count)) {
    notes[frame.note_count - 1].text += '{';
    note(how == WAITLAB_UNWIND ? "}!" : "}");
  }
  frame.signal.kind = how;
  process.observe(frame.signal);
}

void Session::leave() { exit_frame(WAITLAB_LEAVE); }

void Session::unwind_to(size_t frame_count) {
  while (frames_.size() > frame_count) exit_frame(WAITLAB_UNWIND);
}

bool Session::is_inside_only_utilities() const {
  return std::all_of(frames_.begin(), frames_.end(),
                     [](const Frame& frame) { return frame.signal.frame == WAITLAB_UTILITY; });
}

void Session::end_transaction(waitlab_signal_kind kind, std::string_view token) {
  note(token);
  process.observe({.kind = kind});
}

void Session::reply(char type, std::string_view detail, uintptr_t address) {
  if (cluster_.keeps_notes) {
    note(std::string{'<', type} + (detail.empty() ? "" : ":") + std::string(detail));
  }
  process.observe({.kind = WAITLAB_REPLY, .reply = type, .address = address});
}

void Session::statement_dropped(uintptr_t address) {
  process.observe({.kind = WAITLAB_STATEMENT_DROPPED, .address = address});
}

void Session::start_wait(uint32_t event) {
  if (cluster_.keeps_notes) {
    // A lock's name alone would say too little.
    const EventCatalog::Name name = cluster_.scenario.events.name_of(event);
    note('~' + (name.type == "Lock" || name.type == "LWLock" ? name.type + ':' : "") + name.event);
  }
  process.start_wait(event);
}

void Session::wait(uint32_t event, int64_t duration_ns) {
  start_wait(event);
  process.sleep(duration_ns);
  process.end_wait();
}

void Session::read_from_client(int64_t duration_ns, char block) {
  if (cluster_.keeps_notes) note(std::string{'C', 'R', '(', block, ')'});
  process.start_wait(WAITLAB_CLIENT_READ);
  process.sleep(duration_ns);
  process.end_wait();
}

void Session::note(std::string_view token) {
  if (!cluster_.keeps_notes) return;
  process.notes().push_back({observed_ ? Note::Kind::kOrder : Note::Kind::kUnobserved,
                             process.now_ns(), std::string(token)});
}

void Session::note_message(const Step& message) {
  if (!cluster_.keeps_notes && !cluster_.engine.keeps_account()) return;
  const std::string text = print_step(cluster_.scenario, Section::kClient, message);
  cluster_.engine.remark(text);
  process.notes().push_back({Note::Kind::kMessage, process.now_ns(), text});
}

void Session::forget_observed() {
  for (Note& note : process.notes()) {
    if (note.kind == Note::Kind::kOrder) note.kind = Note::Kind::kUnobserved;
  }
}

}  // namespace waitlab::sim
