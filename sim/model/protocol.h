// The simple and extended protocols, after PostgreSQL's tcop/postgres.c.
#pragma once

#include <absl/container/node_hash_map.h>

#include "sim/model/portals.h"

namespace waitlab::sim {

class Protocol : BackendPart {
 public:
  using BackendPart::BackendPart;

  void handle(const Message& message);
  void ready_for_query();
  [[nodiscard]] bool is_terminated() const { return termination_.has_value(); }

  // SQL's prepared statements go by the name of the statement that they are of.
  void prepare_by_sql(uint32_t statement, const CachedPlan& plan);
  [[nodiscard]] bool is_prepared_by_sql(uint32_t statement) const {
    return prepared_by_sql_.contains(statement_at(statement).name);
  }
  CachedPlan& plan_prepared_by_sql(uint32_t statement);

 private:
  struct Prepared {
    uint32_t statement;
    Address address;
    Owner parse;  // The background, if SQL prepared it.
    CachedPlan plan;
    bool has_rows;  // As it seemed when it was prepared.
  };

  // protocol.cc has one for each type of message, or it does not compile.
  template <typename Type>
  void serve(const Type& message);

  void begin_request(const Address* query_string, const Statement* statement);
  void run_simple_statement(uint32_t index, bool is_last, bool is_alone);
  [[nodiscard]] uint32_t statement_of(const Message& message) const;
  // A name that no Bind or Parse has given may be that of SQL's cursor or prepared statement.
  [[nodiscard]] PortalPointer portal_named(const std::string& name) const;
  [[nodiscard]] const Prepared* statement_named(const std::string& name) const;
  void report(const std::string& sqlstate);
  void recover_from(const SqlError& error);
  void drop_prepared(const std::string& name);
  Prepared& find_prepared(const std::string& name);

  absl::node_hash_map<std::string, Prepared> prepared_;
  absl::node_hash_map<std::string, Prepared> prepared_by_sql_;
  const Message* message_ = nullptr;
  int64_t bound_query_id_ = 0;  // What the server reports for the current message, if it is a Bind.
  bool skipping_until_sync_ = false;
  std::optional<Termination> termination_;
};

}  // namespace waitlab::sim
