// A model of a PostgreSQL backend. The order of its events follows from its state, as the real
// one's does, and it labels each wait with its true owner as it causes it.
//
// Its functions are in seven files: the socket, the protocol's messages, statements, portals,
// transactions, waiting for others, and load. An SQL error is a C++ exception between the model's
// own frames; the subject's are never on the stack then.
#pragma once

#include <map>
#include <utility>

#include "sim/server/session.h"

namespace waitlab::sim {

// What pg_stat_statements would call the statement.
int64_t query_id_of(const Scenario& scenario, const Statement& statement);

class Backend {
 public:
  // Serves the client in this slot until it disconnects.
  static void serve(Cluster& cluster, uint32_t slot);

 private:
  struct SqlError {
    std::string sqlstate;
  };

  // A cached plan lasts until its table is altered.
  struct Plan {
    bool analyzed = false;
    bool built = false;
    uint32_t table_version = 0;
  };
  struct Prepared {
    const Statement* statement;
    Address address;
    OwnerId parse;
    Plan plan;
  };
  struct Executor {
    const Statement* statement;
    Address address;
    uint32_t rows_left;
    int64_t query_id;
    bool has_run = false;
  };
  // A protocol portal, a simple Query's, or an SQL cursor.
  struct Portal {
    std::string name;
    const Statement* statement = nullptr;
    Address address;
    Address source_text;
    int64_t created = 0;
    bool visible = true;
    bool is_cursor = false;
    size_t savepoint_count = 0;
    OwnerId owner = kBackground;  // Its Bind, which becomes its execution.
    OwnerId parse = kBackground;
    std::optional<Executor> executor;
    std::optional<uint32_t> stored_rows;  // Of a statement that ran whole and returns rows.
    bool has_run = false;
    bool failed = false;
    bool aborted = false;  // Only its name is left, until the failed block ends.
    bool planned = true;   // These two are false if its Bind failed before that step.
    bool started = true;
  };
  using PortalPointer = std::shared_ptr<Portal>;

  enum class Block : uint8_t { kNone, kStarted, kImplicit, kExplicit, kFailed, kSavepointFailed };
  struct HeldLock {
    LockTable::Lock* lock;
    bool exclusive;
  };
  struct Savepoint {
    size_t lock_count;
    size_t deferred_count;
  };
  struct Transaction {
    Block block = Block::kNone;
    // A transaction statement only asks; the work is done when its command ends.
    std::optional<StatementKind> asked;
    bool pipelining = false;
    bool between_commands = false;  // A Query has ended inside a pipeline's implicit block.
    bool wrote = false;
    OwnerId last_execution = kBackground;
    std::vector<const Statement*> involved;
    std::vector<const Statement*> deferred;
    std::vector<HeldLock> locks;
    std::vector<Savepoint> savepoints;
  };

  // What a leader and its workers know of each other.
  struct Crew {
    uint32_t executing_count = 0;
    uint32_t alive_count = 0;
    std::string error;
  };
  struct WorkOrder {
    const Statement* statement;
    std::shared_ptr<Crew> crew;
    uint32_t leader_slot;
    int32_t leader_pid;
    OwnerId execution;
    waitlab_level level;
  };

  // Where a SELECT's rows go.
  enum class Destination : uint8_t { kNowhere, kClient, kDescribedClient };

  Backend(Cluster& cluster, Process::Options options);

  // ---- backend_socket.cc ----
  void start_up(waitlab_level level);
  void shut_down();
  const Step* read_message();
  void await_client(int64_t duration_ns);
  void serve_interrupt(const Step& interrupt);
  void deliver_notifications();
  void receive_copy_data(const Statement& statement);

  // ---- backend_messages.cc ----
  void handle(const Step& message);
  void dispatch(const Step& message);
  void recover_from(const SqlError& error);
  void begin_request(const Address* query_string, const Statement* statement);
  OwnerId add_request(const Step& message, const Statement* statement);
  void run_query(const Step& message);
  void run_simple_statement(const Step& message, const Statement& statement, bool is_last);
  void parse(const Step& message);
  void bind(const Step& message);
  void describe(const Step& message);
  void execute(const Step& message);
  void sync();
  void ready_for_query();
  void drop_prepared(const std::string& name);
  Prepared& find_prepared(const std::string& name);

  // ---- backend_statements.cc ----
  void analyze(const Statement& statement, Plan& plan);
  void revalidate(const Statement& statement, Plan& plan);
  void build_plan(const Statement& statement, Plan& plan);
  Executor start_executor(const Statement& statement, bool has_query_id = true);
  uint32_t run_executor(Executor& executor, uint32_t row_limit, Destination destination);
  void end_executor(Executor& executor);
  uint32_t run_whole(const Statement& statement);
  uint32_t run_utility(const Statement& statement);
  uint32_t run_utility_body(const Statement& statement);
  uint32_t run_prepared_or_cursor(const Statement& statement);
  void run_nested(const Step& call);
  void try_nested(const Step& call);
  void act(const Statement& statement, Stage stage);
  void perform(const Statement& statement, const Step& action);
  [[nodiscard]] const Statement& statement_at(uint32_t index) const {
    return cluster_.scenario.statements[index];
  }
  [[nodiscard]] bool returns_rows(const Statement& statement) const;

  // ---- backend_portals.cc ----
  PortalPointer create_portal(const std::string& name, const Statement& statement, OwnerId owner);
  PortalPointer find_portal(const std::string& name, bool is_cursor) const;
  void activate(const PortalPointer& portal);
  void begin_execution(const Portal& portal);
  // Returns whether the portal has run to its end.
  bool run_portal(const PortalPointer& portal, uint32_t row_limit);
  // Does nothing to null. REQUIRES: the argument is not an element of portals_.
  void drop_portal(const PortalPointer& portal);

  // ---- backend_transaction.cc ----
  void set_block(Block block);
  [[nodiscard]] bool is_in_block() const { return transaction_.block >= Block::kImplicit; }
  [[nodiscard]] bool has_failed() const { return transaction_.block >= Block::kFailed; }
  void start_command();
  void refuse_if_failed(const Statement& statement) const;
  void involve(const Statement& statement);
  void ask(StatementKind kind);
  void finish_command();
  void label_transaction_end(Activity activity);
  void commit();
  void abort_transaction();
  void end_transaction_inside_statement(bool commits);
  void commit_inside_procedure();
  void abort_current();
  void fail_block(Block block, const std::vector<PortalPointer>& portals_before);
  void begin_savepoint();
  void release_savepoint();
  void abort_savepoint();

  // ---- backend_waits.cc ----
  void stated_wait(uint32_t event, int64_t duration_ns);
  void check_for_interrupts();
  [[noreturn]] void time_out(const char* sqlstate);
  void lock_table_of(const Statement& statement, bool exclusive);
  void acquire(LockTable::Lock& lock, bool exclusive, bool is_row);
  // Returns the SQLSTATE with which the wait failed, or null.
  const char* await_lock(LockTable::Lock& lock, LockTable::Claim claim, bool is_row);
  void release_locks(size_t keep_count);
  void wake(const std::vector<ThreadId>& threads);
  void flush_wal();
  void run_workers(const Step& action);
  void join_workers();
  void work(const WorkOrder& order);

  // ---- backend_load.cc ----
  void begin_lap();
  bool next_lap();
  void compute(int64_t duration_ns);
  void do_io(uint32_t event, uint32_t io, Duration service, bool reaches_disk);
  void read_pages(const Step& action);
  void lock_rows(const Step& action);
  void truncate(const Statement& vacuum, const Step& action);

  Cluster& cluster_;
  Session session_;
  Process& process_;
  AddressPool addresses_;

  std::span<const Step> input_;      // What the client has yet to do.
  std::optional<int64_t> pause_ns_;  // Set while nothing is left in the socket's buffer.
  bool latch_is_set_ = false;
  bool listening_ = false;
  bool lost_protocol_sync_ = false;  // An error has left a message half read, which is fatal.
  bool skipping_until_sync_ = false;
  uint32_t notification_count_ = 0;  // That wait for the transaction to end.

  const Step* repeat_ = nullptr;  // Set while the client goes round the lines after this one.
  int64_t lap_due_ns_ = 0;
  bool lap_has_message_ = false;
  int64_t io_flush_due_ns_ = kForever;

  OwnerId request_ = kBackground;     // The message that is being handled.
  OwnerId unanswered_ = kBackground;  // Its execution, from when that begins until its result.
  Label label_before_cleanup_;
  Transaction transaction_;
  std::map<std::string, Prepared> prepared_;
  std::vector<PortalPointer> portals_;
  PortalPointer active_portal_;
  std::map<const Statement*, Plan> sql_prepared_;
  std::map<const Step*, Plan> function_plans_;
  // Triggers, exception blocks and most utility statements, inside which no transaction can end.
  uint32_t atomic_depth_ = 0;

  int64_t statement_timeout_ns_ = 0;
  int64_t lock_timeout_ns_ = 0;
  int64_t statement_deadline_ns_ = kForever;
  bool holding_interrupts_ = false;  // Once a transaction has begun to end, no timeout stops it.
  std::shared_ptr<Crew> crew_;
  bool may_use_workers_ = false;
};

}  // namespace waitlab::sim
