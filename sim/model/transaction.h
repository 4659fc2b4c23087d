// A backend's transaction and its savepoints, after PostgreSQL's access/transam/xact.c.
#pragma once

#include "sim/model/backend_part.h"

namespace waitlab::sim {

class Transaction : BackendPart {
 public:
  using BackendPart::BackendPart;

  [[nodiscard]] bool is_open() const { return block_ != Block::kNone; }
  [[nodiscard]] bool is_in_block() const { return block_ >= Block::kImplicit; }
  [[nodiscard]] bool has_failed() const { return block_ >= Block::kFailed; }
  [[nodiscard]] bool is_pipelining() const { return work_.pipelining; }
  [[nodiscard]] size_t savepoint_count() const { return work_.savepoints.size(); }
  [[nodiscard]] Owner last_execution() const { return last_execution_; }
  // As the order notation shows it.
  [[nodiscard]] char letter() const { return "-iTTEE"[static_cast<size_t>(block_)]; }

  // ---- Around each command ----

  void begin();
  void start_command();
  void refuse_if_failed(const Statement& statement) const;
  void finish_command();
  // The block that several statements in one Query, or a pipeline, make.
  void begin_implicit_block();
  void end_implicit_block();

  // ---- What statements do to it ----

  void begin_execution(Owner execution, Owner parse);
  void go_on_pipelining() { work_.pipelining = true; }
  // A commit flushes the WAL only if its transaction has both an id and a record there.
  void take_id();
  void log() { work_.has_logged = true; }
  void write() { take_id(), log(); }
  // Gives the statement a part in the transaction's end.
  void involve(const Statement& statement);
  void defer(const Statement& statement);
  void leave_end_to_leader() { work_.involved.clear(), work_.deferred.clear(); }
  // A transaction statement only asks; the work is done when its command ends.
  void ask(const Statement& statement);
  void end_inside_statement(bool commits);
  void begin_savepoint(std::string_view label = "");
  void release_savepoint();
  void drop_savepoint();

  void commit() { end(/*prepared_as=*/std::nullopt); }
  void abort_after_error();
  void abort_if_open();

 private:
  enum class Block : uint8_t { kNone, kStarted, kImplicit, kExplicit, kFailed, kSavepointFailed };
  struct Savepoint {
    size_t lock_count;
    size_t deferred_count;
    std::string_view label;
    bool has_id = false;
  };
  // What goes when it commits or aborts.
  struct Work {
    std::optional<StatementKind> asked;
    std::string_view asked_label;
    bool pipelining = false;
    bool between_commands = false;  // A Query has ended inside a pipeline's implicit block.
    bool has_id = false;
    bool has_logged = false;
    std::vector<const Statement*> involved;
    std::vector<const Statement*> deferred;
    std::vector<Savepoint> savepoints;
  };

  void set_block(Block block);
  void label_end(Activity activity);
  void roll_back();
  void roll_back_to_savepoint(std::string_view label);
  // How many savepoints there are up to the newest with this label; 0 if none has it.
  [[nodiscard]] size_t depth_of(std::string_view label) const;
  [[nodiscard]] bool has_run(StatementKind kind) const;
  // Commits, or prepares it under that label.
  void end(std::optional<std::string_view> prepared_as);
  void prepare(const std::string& label);
  void make_work_visible();
  // Those that have run since there were this many deferred statements.
  [[nodiscard]] std::vector<const Statement*> alterations_from(size_t deferred_count) const;
  void undo_alterations(size_t deferred_count);
  // Leaves the block as it is, for the caller to end or to mark as failed.
  void abort();
  // Undoes the innermost savepoint's work, and leaves it on the stack.
  void abort_savepoint();

  Block block_ = Block::kNone;
  Work work_;
  Owner last_execution_ = kBackground;
};

}  // namespace waitlab::sim
