#include "sim/import/repertoire.h"

#include <absl/strings/str_cat.h>

#include "sim/scenario/grammar.h"
#include "sim/support/check.h"

namespace waitlab::sim::import {

void add_skips(std::vector<int64_t>& lengths, uint64_t count) {
  while (count != 0) {
    if (lengths.empty() || lengths.back() >= 0 || lengths.back() == -int64_t{kCountMax})
      lengths.push_back(0);
    const uint64_t added = std::min<uint64_t>(count, kCountMax + lengths.back());
    lengths.back() -= static_cast<int64_t>(added);
    count -= added;
  }
}

int64_t typical_length(std::vector<int64_t> lengths) {
  std::erase_if(lengths, [](int64_t it) { return it < 0; });
  if (lengths.empty()) return 0;
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::nth_element(lengths.begin(), middle, lengths.end());
  return *middle;
}

void add_series_lines(const std::string& name, std::span<const int64_t> lengths, Actor& client) {
  constexpr size_t kLengthsPerLine = 16;
  for (size_t first = 0; first < lengths.size(); first += kLengthsPerLine) {
    const auto line = lengths.subspan(first, std::min(kLengthsPerLine, lengths.size() - first));
    client.client_steps.emplace_back(client::Series{name, {line.begin(), line.end()}});
  }
}

std::span<const Item> items_of(const Occurrence& occurrence, Stage stage, uint32_t visit) {
  const auto place = [](const Item& it) { return std::pair(it.stage, it.visit); };
  return {std::ranges::lower_bound(occurrence.items, std::pair(stage, visit), {}, place),
          std::ranges::upper_bound(occurrence.items, std::pair(stage, visit), {}, place)};
}

std::vector<uint32_t> Repertoire::learn(const Story& story) {
  std::vector<uint32_t> statements(story.occurrences.size(), kNobody);
  // A statement may call only earlier ones.
  const auto place = [&](const auto& self, uint32_t index) -> void {
    if (statements[index] != kNobody) return;
    const Occurrence& occurrence = story.occurrences[index];
    for (const Item& it : occurrence.items) {
      if (it.kind == Item::Kind::kCall || it.kind == Item::Kind::kTry) self(self, it.target);
    }
    statements[index] = part_for(occurrence, statements);
    for (std::span<const Item> rest = occurrence.items; !rest.empty();) {
      const std::span<const Item> items = items_of(occurrence, rest[0].stage, rest[0].visit);
      make_room(parts_[statements[index]], items);
      rest = rest.subspan(items.size());
    }
  };
  for (const Scene& scene : story.scenes) {
    if (scene.occurrence != kNobody) place(place, scene.occurrence);
  }
  return statements;
}

uint32_t Repertoire::part_for(const Occurrence& occurrence,
                              const std::vector<uint32_t>& statements) {
  // Past this, more lines to leave out would cost more than another statement.
  constexpr size_t kWaitLinesMax = 64;
  const uint32_t rows =
      occurrence.kind == StatementKind::kSelect ? std::max(occurrence.batch_count, 1U) : 1;
  std::vector<int64_t> skeleton = {occurrence.query_id, static_cast<int64_t>(occurrence.kind), rows,
                                   occurrence.is_simple   ? 1
                                   : occurrence.is_nested ? 2
                                                          : 0};
  std::vector<Line> lines;
  for (const Item& it : occurrence.items) {
    if (it.kind == Item::Kind::kWait) continue;
    const bool calls = it.kind == Item::Kind::kCall || it.kind == Item::Kind::kTry;
    const Line& line =
        lines.emplace_back(Line{it.kind, it.stage, calls ? statements[it.target] : 0});
    skeleton.insert(skeleton.end(),
                    {static_cast<int64_t>(it.kind), static_cast<int64_t>(it.stage), line.target});
  }
  const auto [found, is_new] = by_skeleton_.try_emplace(std::move(skeleton), 0);
  if (!is_new && parts_[found->second].lines.size() <= lines.size() + kWaitLinesMax)
    return found->second;

  auto& [number, count] =
      by_query_id_.try_emplace(occurrence.query_id, by_query_id_.size() + 1, 0).first->second;
  std::string name = absl::StrCat("q", number);
  if (++count > 1) absl::StrAppend(&name, "_", count);
  parts_.push_back({std::move(name), occurrence.query_id, occurrence.kind, rows, std::move(lines)});
  return found->second = static_cast<uint32_t>(parts_.size() - 1);
}

void Repertoire::make_room(Part& part, std::span<const Item> items) {
  std::vector<Line>& lines = part.lines;
  const Stage stage = items[0].stage;
  auto line = std::ranges::lower_bound(lines, stage, {}, &Line::stage);
  const auto is_wait_line = [&](auto it) {
    return it != lines.end() && it->stage == stage && it->kind == Item::Kind::kWait;
  };
  for (size_t i = 0; i < items.size(); ++line) {
    const Item& item = items[i++];
    if (item.kind != Item::Kind::kWait) {
      while (is_wait_line(line)) ++line;
      continue;
    }
    uint32_t times = 1;
    for (; i < items.size() && items[i].kind == item.kind && items[i].target == item.target &&
           times < kCountMax;
         ++i)
      ++times;
    auto same = line;
    while (is_wait_line(same) && same->target != item.target) ++same;
    line = is_wait_line(same) ? same : lines.insert(line, {item.kind, stage, item.target});
    line->times = std::max(line->times, times);
  }
}

void Repertoire::visit(uint32_t client, uint32_t statement, Stage stage,
                       std::span<const Item> items) {
  std::vector<Line>& lines = parts_[statement].lines;
  for (auto line = std::ranges::lower_bound(lines, stage, {}, &Line::stage);
       line != lines.end() && line->stage == stage; ++line) {
    if (line->kind != Item::Kind::kWait) {
      if (!items.empty()) items = items.subspan(1);
      continue;
    }
    std::vector<int64_t>& lengths = line->lengths[client];
    uint32_t left = line->times;
    for (; left != 0 && !items.empty() && items[0].kind == Item::Kind::kWait &&
           items[0].target == line->target;
         --left) {
      lengths.push_back(std::clamp<int64_t>(items[0].duration_ns, 0, kDurationNsMax));
      items = items.subspan(1);
    }
    add_skips(lengths, left);
  }
  WAITLAB_CHECK(items.empty());
}

Deed Repertoire::wait_for(const Line& line, uint32_t event, const std::string& series,
                          Scenario& scenario) {
  std::vector<int64_t> all;
  for (const auto& [client, lengths] : line.lengths)
    all.insert(all.end(), lengths.begin(), lengths.end());
  const int64_t typical_ns = typical_length(all);
  action::Wait wait = {event, Duration::of(typical_ns), line.times};
  if (std::ranges::count(all, typical_ns) == std::ssize(all)) return wait;
  wait.series = series;
  for (const auto& [client, lengths] : line.lengths)
    add_series_lines(series, lengths, scenario.actors[client]);
  return wait;
}

void Repertoire::write(std::span<const uint32_t> events, Scenario& scenario) const {
  for (const Part& part : parts_) {
    Statement statement = {
        .name = part.name, .kind = part.kind, .rows = part.rows, .query_id = part.query_id};
    for (const Line& line : part.lines) {
      const uint32_t callee = kBuiltInStatementCount + line.target;
      const auto add = [&](Deed deed) {
        statement.actions.push_back({line.stage, std::move(deed)});
      };
      auto* previous = statement.actions.empty() || statement.actions.back().stage != line.stage
                           ? nullptr
                           : std::get_if<action::Call>(&statement.actions.back().deed);
      const bool repeats =
          previous != nullptr && previous->statement == callee && previous->times < kCountMax;
      switch (line.kind) {
        case Item::Kind::kWait:
          add(wait_for(line, events[line.target],
                       absl::StrCat(part.name, ".", statement.actions.size() + 1), scenario));
          break;
        case Item::Kind::kCall:
          repeats ? void(++previous->times) : add(action::Call{callee});
          break;
        case Item::Kind::kTry: add(action::Try{callee}); break;
        case Item::Kind::kCommit: add(action::Commit{}); break;
        case Item::Kind::kRollback: add(action::Rollback{}); break;
        case Item::Kind::kFail: add(action::Fail{}); break;
      }
    }
    scenario.statements.push_back(std::move(statement));
  }
}

}  // namespace waitlab::sim::import
