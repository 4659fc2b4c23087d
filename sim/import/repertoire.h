// Folds a trace's many occurrences into a few statements.
//
// Occurrences share a statement if they differ only in their waits. Its lines are then a sequence
// from which each one's waits can be had by leaving some out, and each client's series say which.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "sim/import/story.h"

namespace waitlab::sim::import {

// Appends to a series. `count` turns with no wait join any that come just before.
void add_skips(std::vector<int64_t>& lengths, uint64_t count);
// The median of the durations among them.
int64_t typical_length(std::vector<int64_t> lengths);
// As many lines as it takes.
void add_series_lines(const std::string& name, std::span<const int64_t> lengths, Actor& client);

class Repertoire {
 public:
  // Returns the statement of each occurrence, counted from the first that is not built in.
  std::vector<uint32_t> learn(const Story& story);

  // Notes what the lines of a stage are to do the next time that this client comes to it.
  // `items` are the occurrence's, if it is its turn. REQUIRES: every story has been learnt.
  void visit(uint32_t client, uint32_t statement, Stage stage, std::span<const Item> items);

  // Adds the statements, and to each client its series. `events` has a code for each name.
  void write(std::span<const uint32_t> events, Scenario& scenario) const;
  [[nodiscard]] const std::string& name_of(uint32_t statement) const {
    return parts_[statement].name;
  }

 private:
  struct Line {
    Item::Kind kind;
    Stage stage;
    uint32_t target;  // A wait's name, or a statement.
    uint32_t times = 1;
    std::map<uint32_t, std::vector<int64_t>> lengths;  // By client.
  };
  struct Part {
    std::string name;
    int64_t query_id;
    StatementKind kind;
    uint32_t rows;
    std::vector<Line> lines;  // In order of stage.
  };

  uint32_t part_for(const Occurrence& occurrence, const std::vector<uint32_t>& statements);
  static void make_room(Part& part, std::span<const Item> items);
  static Deed wait_for(const Line& line, uint32_t event, const std::string& series,
                       Scenario& scenario);

  std::vector<Part> parts_;
  absl::flat_hash_map<std::vector<int64_t>, uint32_t> by_skeleton_;
  // The number in its statements' names, and how many of those there are.
  absl::flat_hash_map<int64_t, std::pair<size_t, size_t>> by_query_id_;
};

// Those of one stage, and of one visit to it. REQUIRES: the items are sorted by both.
std::span<const Item> items_of(const Occurrence& occurrence, Stage stage, uint32_t visit = 0);

}  // namespace waitlab::sim::import
