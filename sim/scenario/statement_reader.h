// Adds statements and their lines to a scenario, and keeps their calls from going round or too
// deep.
#pragma once

#include "sim/scenario/line_reader.h"

namespace waitlab::sim {

class StatementReader {
 public:
  // REQUIRES: the scenario has only its built-in statements.
  explicit StatementReader(Scenario& scenario);

  // These two throw InputError. In a variant, a statement can only be defined anew.
  void begin(const header::Statement& it);
  void add(Action action);

  [[nodiscard]] const NameIndex& names() const { return names_; }

 private:
  [[nodiscard]] bool in_variant() const { return !scenario_.variant_name.empty(); }
  void declare(const std::string& name, uint32_t nesting);
  void redefine(const Statement& statement);

  Scenario& scenario_;
  NameIndex names_;
  std::vector<uint32_t> nesting_;  // How deep each statement's calls go.
  size_t current_ = 0;
};

}  // namespace waitlab::sim
