#include "sim/model/session.h"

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

Session::Session(Cluster& cluster, Process::Options options)
    : is_walsender(options.backend_type == kWalsenderType),
      process(cluster, options),
      cluster_(cluster) {
  if (cluster.options.is_work_instant) process.clock.make_work_instant();
}

Owner Session::add_request(const Message& message, uint32_t statement, Owner within) {
  const Owner request = {cluster_.request_counts[process.slot()]++, process.slot()};
  cluster_.log(RequestBegun{request, &message, statement, within});
  return request;
}

void Session::begin_message(const Message& message, uint32_t statement) {
  message_ = add_request(message, statement);
  unanswered_ = kBackground;
  process.label = {message_};
}

void Session::begin_execution(Owner execution, Owner parse) {
  WAITLAB_CHECK(execution.is_request());
  cluster_.log(RequestExecuted{execution, parse});
  unanswered_ = execution;
  process.label = {execution, Phase::kExecute};
}

void Session::end_execution(bool failed) {
  if (failed && unanswered_.is_request()) cluster_.log(RequestFailed{unanswered_});
  unanswered_ = kBackground;
}

void Session::analyzed(int64_t query_id) {
  if (const auto level = std::exchange(level_from_first_analysis, {})) process.set_level(*level);
  note("PA");
  process.observe({.kind = WAITLAB_ANALYZED, .query_id = query_id});
}

void Session::enter(waitlab_frame frame, int64_t query_id, uintptr_t executor,
                    std::string_view tag) {
  constexpr std::array<std::string_view, 5> kTokens = {"PL", "XS", "XR", "XF", "XE"};
  if (cluster_.options.keep_notes) {
    note(frame == WAITLAB_UTILITY ? "U(" + std::string(tag) + ")" : std::string(kTokens[frame]));
  }
  const waitlab_signal signal = {
      .kind = WAITLAB_ENTER, .frame = frame, .query_id = query_id, .address = executor};
  const Nesting outer = process.nesting;
  if (outer == Nesting::kTopLevel && !frames_.empty()) process.nesting = Nesting::kNested;
  if (frames_.empty()) process.query_id = query_id;
  frames_.push_back({signal, last_note_});
  process.observe(signal);
  process.nesting = outer;
}

void Session::exit_frame(waitlab_signal_kind how) {
  WAITLAB_CHECK(!frames_.empty());
  Frame frame = frames_.back();
  frames_.pop_back();
  if (frames_.empty()) process.query_id.reset();
  if (cluster_.options.keep_notes && (how == WAITLAB_UNWIND || last_note_ != frame.note)) {
    cluster_.logged<Note>(frame.note).text += '{';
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

void Session::queue_reply(const waitlab_signal& reply, std::string_view detail) {
  has_unsent_replies_ = true;
  if (cluster_.options.keep_notes) {
    note(std::string{'<', reply.reply} + (detail.empty() ? "" : ":") + std::string(detail) +
         (is_client_gone_ ? "!" : ""));
    unsent_notes_.push_back(last_note_);
  }
  process.observe(reply);
}

void Session::reply(char type, std::string_view detail, uintptr_t address) {
  queue_reply({.kind = WAITLAB_REPLY, .reply = type, .address = address}, detail);
}

void Session::reply_held_row(int64_t query_id) {
  queue_reply({.kind = WAITLAB_REPLY, .reply = 'D', .query_id = query_id}, "");
}

void Session::reply_error(std::string_view sqlstate, int64_t query_id) {
  if (query_id != 0) cluster_.log(RequestFailed{message_});
  queue_reply({.kind = WAITLAB_REPLY, .reply = 'E', .query_id = query_id}, sqlstate);
  flush_replies();
}

void Session::flush_replies(bool has_more) {
  if (std::exchange(has_unsent_replies_, false) || has_more) has_write_failed_ = is_client_gone_;
  unsent_notes_.clear();
}

void Session::lose_client() {
  if (std::exchange(is_client_gone_, true)) return;
  for (const size_t unsent : unsent_notes_) cluster_.logged<Note>(unsent).text += '!';
}

void Session::statement_dropped(uintptr_t address) {
  process.observe({.kind = WAITLAB_STATEMENT_DROPPED, .address = address});
}

void Session::start_wait(uint32_t event) {
  if (cluster_.options.keep_notes) {
    // A lock's name alone would say too little.
    const EventCatalog::Name name = cluster_.scenario.events.name_of(event);
    note('~' + (name.type == "Lock" || name.type == "LWLock" ? name.type + ':' : "") + name.event);
  }
  process.start_wait(event);
}

void Session::wait(uint32_t event, int64_t duration_ns) {
  start_wait(event);
  process.clock.sleep(duration_ns);
  process.end_wait();
}

void Session::start_read(char block) {
  if (cluster_.options.keep_notes) note(std::string{'C', 'R', '(', block, ')'});
  process.start_wait(WAITLAB_CLIENT_READ);
}

void Session::note(std::string_view token) {
  if (!cluster_.options.keep_notes) return;
  add_note(observed_ ? Note::Kind::kOrder : Note::Kind::kUnobserved, std::string(token));
}

void Session::note_message(const ClientStep& step) {
  if (!cluster_.options.keep_notes && !cluster_.engine.keeps_account()) return;
  cluster_.engine.remark(print_step(cluster_.scenario, step));
  add_note(Note::Kind::kMessage, print_step(cluster_.scenario, step));
}

void Session::add_note(Note::Kind kind, std::string text) {
  if (!cluster_.options.keep_notes) return;
  last_note_ = cluster_.log(Note{process.slot(), kind, process.clock.now_ns(), std::move(text)});
}

}  // namespace waitlab::sim
