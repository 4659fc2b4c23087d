// A backend's dealings with the recorder: hook calls, replies and waits, each shown as a stock
// server would show it and noted for the timeline. It also logs the requests that waits are for.
#pragma once

#include "sim/model/process.h"
#include "sim/scenario/client_lines.h"

namespace waitlab::sim {

// Hands out the lowest free address, as an allocator soon would, so that addresses are reused.
class AddressPool {
 public:
  class Address {
   public:
    Address() = default;
    Address(Address&& other) noexcept { *this = std::move(other); }
    Address& operator=(Address&& other) noexcept {
      std::swap(pool_, other.pool_);
      std::swap(index_, other.index_);
      return *this;
    }
    ~Address() {
      if (pool_ != nullptr) pool_->taken_[index_] = 0;
    }
    [[nodiscard]] uintptr_t value() const { return pool_ == nullptr ? 0 : 0x1000 + 0x40 * index_; }

   private:
    friend class AddressPool;
    AddressPool* pool_ = nullptr;
    size_t index_ = 0;
  };

  Address take();

 private:
  std::vector<uint8_t> taken_;
};
using Address = AddressPool::Address;

class Session {
 public:
  Session(Cluster& cluster, Process::Options options);

  // Returns the new request. `within` is the Query of one of its statements.
  Owner add_request(const Message& message, uint32_t statement, Owner within = kBackground);
  void begin_message(const Message& message, uint32_t statement);
  [[nodiscard]] Owner message() const { return message_; }
  // The execution is unanswered from when it begins until its result or an error.
  void begin_execution(Owner execution, Owner parse);
  void end_execution(bool failed);

  void analyzed(int64_t query_id);
  // `tag` names a utility command in the timeline.
  void enter(waitlab_frame frame, int64_t query_id, uintptr_t executor, std::string_view tag = "");
  void leave();
  // As an error does.
  void unwind_to(size_t frame_count);
  [[nodiscard]] size_t frame_count() const { return frames_.size(); }
  [[nodiscard]] bool is_inside_only_utilities() const;

  void end_transaction(waitlab_signal_kind kind, std::string_view token);
  void reply(char type, std::string_view detail = "", uintptr_t address = 0);
  // A row that needs no executor, so that only its portal says which query it is of.
  void reply_held_row(int64_t query_id);
  // `query_id` is that of the statement which a failing Bind was for.
  void reply_error(std::string_view sqlstate, int64_t query_id);
  void statement_dropped(uintptr_t address);

  // Replies are queued, and a backend learns that its client is gone only by sending some.
  void flush_replies(bool has_more = false);
  void lose_client();
  [[nodiscard]] bool is_client_gone() const { return is_client_gone_; }
  [[nodiscard]] bool has_write_failed() const { return has_write_failed_; }

  void start_wait(uint32_t event);
  void wait(uint32_t event, int64_t duration_ns);
  // `block` is how the order notation shows the transaction: '-', 'i', 'T' or 'E'.
  void start_read(char block);

  void note(std::string_view token);
  // The same, for what is no part of the order.
  void note_aside(std::string_view token) { add_note(Note::Kind::kUnobserved, std::string(token)); }
  void note_message(const ClientStep& step);
  // Whether what happens from now on counts towards the order that a scenario may expect.
  void observe(bool on) { observed_ = on; }
  void forget_observed() { add_note(Note::Kind::kObserveFromHere, ""); }

  const bool is_walsender;
  AddressPool addresses;
  Process process;
  SeriesSet series;
  std::optional<waitlab_level> level_from_first_analysis;

 private:
  struct Frame {
    waitlab_signal signal;
    size_t note;  // Its place in the history.
  };

  void exit_frame(waitlab_signal_kind how);
  void queue_reply(const waitlab_signal& reply, std::string_view detail);
  void add_note(Note::Kind kind, std::string text);

  Cluster& cluster_;
  std::vector<Frame> frames_;
  Owner message_;
  Owner unanswered_;
  size_t last_note_ = 0;
  bool observed_ = false;
  std::vector<size_t> unsent_notes_;  // Of the replies that are queued.
  bool has_unsent_replies_ = false;
  bool is_client_gone_ = false;
  bool has_write_failed_ = false;
};

}  // namespace waitlab::sim
