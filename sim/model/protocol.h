// The simple and extended protocols, after PostgreSQL's tcop/postgres.c.
#pragma once

#include <absl/container/node_hash_map.h>

#include "sim/model/statements.h"

namespace waitlab::sim {

class Protocol : BackendPart {
 public:
  using BackendPart::BackendPart;

  void handle(const Message& message);
  void ready_for_query();

 private:
  struct Prepared {
    uint32_t statement;
    Address address;
    Owner parse;
    CachedPlan plan;
  };

  // protocol.cc has one for each type of message, or it does not compile.
  template <typename Type>
  void serve(const Type& message);

  void begin_request(const Address* query_string, const Statement* statement);
  void run_simple_statement(uint32_t index, bool is_last, bool is_alone);
  void recover_from(const SqlError& error);
  void drop_prepared(const std::string& name);
  Prepared& find_prepared(const std::string& name);

  absl::node_hash_map<std::string, Prepared> prepared_;
  const Message* message_ = nullptr;
  bool skipping_until_sync_ = false;
};

}  // namespace waitlab::sim
