// Analysing, planning and running statements, and the actions that a scenario gives them.
#pragma once

#include <absl/container/node_hash_map.h>

#include "sim/model/backend_part.h"

namespace waitlab::sim {

// It lasts until its table is altered.
struct CachedPlan {
  bool analyzed = false;
  bool built = false;
  uint32_t table_version = 0;
};

struct Executor {
  const Statement* statement;
  Address address;
  uint32_t rows_left;
  int64_t query_id;
  bool has_run = false;
};

// Where a SELECT's rows go.
enum class Destination : uint8_t { kNowhere, kClient, kDescribedClient, kCopy };

class Statements : BackendPart {
 public:
  // What an error unwinds.
  struct Depth {
    size_t frame_count = 0;
    Nesting nesting = Nesting::kTopLevel;
    uint32_t atomic_depth = 0;
  };

  using BackendPart::BackendPart;

  void analyze(const Statement& statement, CachedPlan& plan);
  void revalidate(const Statement& statement, CachedPlan& plan);
  void build_plan(const Statement& statement, CachedPlan& plan);
  Executor start_executor(const Statement& statement, bool has_query_id = true);
  void end_executor(Executor& executor);
  // These three return how many rows there are for the client.
  uint32_t run_executor(Executor& executor, uint32_t row_limit, Destination destination);
  uint32_t run_whole(const Statement& statement);
  uint32_t run_utility(const Statement& statement);

  // What a planned statement does as it first runs.
  void execute(const Statement& statement);
  void fire_triggers(const Statement& statement);
  void act(const Statement& statement, Stage stage);
  [[nodiscard]] bool may_return_rows(const Statement& statement) const;
  // A FETCH or an EXECUTE is known to return some only if what it names exists now.
  [[nodiscard]] bool returns_rows(const Statement& statement) const;

  [[nodiscard]] Depth depth() const {
    return {session_.frame_count(), process_.nesting, atomic_depth_};
  }
  void unwind_to(Depth depth);

 private:
  void perform(const Statement& statement, const Deed& deed);
  uint32_t run_utility_body(const Statement& statement);
  uint32_t run_prepared(const Statement& statement);
  uint32_t run_cursor(const Statement& statement);
  void copy_to_client(const Statement& query);
  void run_nested(const Deed& place, const Statement& statement);
  void try_nested(const Deed& place, const Statement& statement);
  void end_transaction_in_procedure(bool commits);

  absl::node_hash_map<const Deed*, uint32_t> failure_turns_;  // How often each has been reached.
  absl::node_hash_map<const Deed*, CachedPlan> function_plans_;
  // Triggers, exception blocks and most utility statements, inside which no transaction can end.
  uint32_t atomic_depth_ = 0;
};

}  // namespace waitlab::sim
