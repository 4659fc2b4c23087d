#include "sim/conform/extension_rule.h"

#include <absl/container/btree_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "sim/conform/client_oracle.h"

namespace waitlab::sim {
namespace {

// Reading the markers is cheap, and tells which slots are worth attributing.
constexpr const char* kRingRowsQuery =
    "SELECT 'record', owner_pid, seq, wait_event_type, wait_event, query_id, depth "
    "FROM generate_series(0, 127) n, pg_get_wait_event_trace(n) ORDER BY owner_pid, seq";
constexpr const char* kTotalsQuery =
    "SELECT 'total', pid, statement_seq, wait_event_type, wait_event, bucket, phase, calls "
    "FROM (SELECT n, max(owner_pid) AS pid FROM generate_series(0, 127) n, "
    "pg_get_wait_event_trace(n) GROUP BY n ORDER BY n) ring, pg_wait_event_trace_by_statement(n)";

constexpr size_t kAlignedCellsMax = 16'000'000;
constexpr size_t kNoTwin = SIZE_MAX;

struct RingRecord {
  int64_t seq = 0;
  std::string label;  // As the extension spells it.
  std::string token;  // The same for a record and its twin in the model's trace.
  std::optional<Account> account;
};

struct AttributedTotal {
  std::string label;
  Account account;
  int64_t calls = 0;
};

struct ClientRing {
  std::vector<RingRecord> records;
  std::vector<AttributedTotal> totals;
};

int64_t integer_in(const live::Row& row, size_t column) {
  return std::strtoll(row.at(column).c_str(), nullptr, 10);
}

// Versions differ in how they capitalise an event.
std::string token_of(const std::string& label, int64_t query_id, int64_t depth) {
  return absl::StrCat(absl::AsciiStrToLower(label), " ", query_id, " ", depth);
}

Account account_in(const live::Row& total) {
  Account account = {.bucket = Bucket::kStatement, .seq = integer_in(total, 2)};
  for (const Bucket it : {Bucket::kIdle, Bucket::kUnattributed, Bucket::kNoStatement,
                          Bucket::kIdleInTransaction, Bucket::kBackground, Bucket::kMessage}) {
    if (total.at(5) == bucket_name(it)) account.bucket = it;
  }
  for (const Phase it : {Phase::kPre, Phase::kStatement, Phase::kParse, Phase::kBind,
                         Phase::kExecute, Phase::kCommit}) {
    if (total.at(6) == phase_name(it)) account.phase = it;
  }
  return account;
}

bool names_a_marker(const Account& account) {
  return account.bucket == Bucket::kStatement || account.bucket == Bucket::kMessage;
}

// The function gives totals. Each stated wait has an event of its own, so only repeats of one wait
// can be mixed up, and they are told apart by where they lie: a statement's are those nearest to
// its marker. The other accounts take what is left, in order.
void share_out(ClientRing& ring) {
  std::ranges::stable_sort(ring.totals, std::greater(), [](const AttributedTotal& it) {
    return names_a_marker(it.account) ? std::pair(it.account.phase == Phase::kPre, it.account.seq)
                                      : std::pair(false, int64_t{-1});
  });
  const auto take = [](AttributedTotal& total, auto first, auto last) {
    for (; first != last && total.calls > 0; ++first) {
      if (first->account || first->label != total.label) continue;
      first->account = total.account;
      --total.calls;
    }
  };
  std::vector<RingRecord>& records = ring.records;
  for (AttributedTotal& total : ring.totals) {
    const int64_t seq = names_a_marker(total.account) ? total.account.seq : INT64_MIN;
    const auto marker = std::ranges::lower_bound(records, seq, {}, &RingRecord::seq);
    if (total.account.phase != Phase::kPre) take(total, marker, records.end());
    take(total, std::make_reverse_iterator(marker), records.rend());
  }
}

// For each of `left`, its index in `right` or kNoTwin, by a longest common subsequence. Matches are
// made from the end, since an extension may start to record late.
std::vector<size_t> line_up(const std::vector<RingRecord>& left,
                            const std::vector<std::string>& right) {
  const size_t width = right.size() + 1;
  if ((left.size() + 1) * width > kAlignedCellsMax) {
    throw OverLimit("its traces are too long to line up");
  }
  std::vector<uint16_t> lengths((left.size() + 1) * width);
  const auto length = [&](size_t i, size_t j) -> uint16_t& { return lengths[i * width + j]; };
  for (size_t i = 1; i <= left.size(); ++i) {
    for (size_t j = 1; j <= right.size(); ++j) {
      length(i, j) = left[i - 1].token == right[j - 1]
                         ? static_cast<uint16_t>(length(i - 1, j - 1) + 1)
                         : std::max(length(i - 1, j), length(i, j - 1));
    }
  }
  std::vector<size_t> twins(left.size(), kNoTwin);
  for (size_t i = left.size(), j = right.size(); i > 0 && j > 0;) {
    if (left[i - 1].token == right[j - 1]) {
      twins[--i] = --j;
    } else {
      --(length(i - 1, j) >= length(i, j - 1) ? i : j);
    }
  }
  return twins;
}

void charge_twins(const ClientRing& ring, const Trace& trace, const BackendTrace& modelled,
                  ChargeSink& sink) {
  std::vector<std::string> tokens;
  tokens.reserve(modelled.rows.size());
  for (const Row& row : modelled.rows) {
    tokens.push_back(token_of(trace.names[row.name].label(), row.query_id(), row.depth));
  }
  const std::vector<size_t> twins = line_up(ring.records, tokens);
  for (size_t i = 0; i < twins.size(); ++i) {
    const std::optional<Account>& answer = ring.records[i].account;
    if (!answer || twins[i] == kNoTwin || !modelled.rows[twins[i]].is_wait()) continue;
    Account account = *answer;
    account.pid = modelled.pid;
    if (names_a_marker(account)) {
      const auto marker = std::ranges::find(ring.records, account.seq, &RingRecord::seq);
      const size_t twin =
          marker == ring.records.end() ? kNoTwin : twins[marker - ring.records.begin()];
      // The model's ring may be the smaller, and have lost the marker.
      if (twin == kNoTwin && modelled.rows[0].seq != 0) continue;
      account.seq = twin == kNoTwin ? kNoLink : modelled.rows[twin].seq;
      if (twin != kNoTwin) account.query_id = modelled.rows[twin].query_id();
    }
    sink.charge(modelled, modelled.rows[twins[i]], account);
  }
}

// By the real pid.
absl::btree_map<int64_t, ClientRing> rings_in(const live::Playback& playback,
                                              const stager::Program& program,
                                              const EventCatalog& events) {
  absl::btree_map<int64_t, ClientRing> rings;
  for (const live::WireReply& reply : live::replies_of(playback, live::kChecker)) {
    if (reply.type == 'E')
      throw InputError("the extension's trace cannot be read: " + reply.field('M'));
    const live::Row row = reply.type == 'D' ? reply.row() : live::Row();
    if (row.size() < 7) continue;
    const EventName name = {row[3], row[4]};
    ClientRing& ring = rings[integer_in(row, 1)];
    if (row[0] == "total") {
      ring.totals.push_back({name.label(), account_in(row), integer_in(row, 7)});
      continue;
    }
    const std::optional<uint32_t> action = staged_action(name);
    const std::string stated =
        action ? events.label_of(program.actions.at(*action).event) : name.label();
    ring.records.push_back({integer_in(row, 2), name.label(),
                            token_of(stated, integer_in(row, 5), integer_in(row, 6))});
  }
  return rings;
}

// Workers are paired in the order of their pids, so there have to be as many on both sides.
void charge_workers(absl::btree_map<int64_t, ClientRing>& rings, const Trace& trace,
                    ChargeSink& sink) {
  std::vector<ClientRing*> real;
  for (auto& [pid, ring] : rings) {
    const auto count = [&records = ring.records](const char* label) {
      return std::ranges::count(records, label, &RingRecord::label);
    };
    if (count("Query:ExecStart") != 0 && count("Query:QueryStart") + count("Query:Idle") == 0)
      real.push_back(&ring);
  }
  std::vector<const BackendTrace*> modelled;
  for (const BackendTrace& it : trace.backends) {
    if (std::ranges::count(it.rows, RecordKind::kWorkerStart, &Row::kind) != 0)
      modelled.push_back(&it);
  }
  for (size_t i = 0; real.size() == modelled.size() && i < real.size(); ++i) {
    share_out(*real[i]);
    charge_twins(*real[i], trace, *modelled[i], sink);
  }
}

void attribute_by_extension(live::LiveHost& server, const Scenario& scenario, const Trace& trace,
                            ChargeSink& sink) {
  const live::Rehearsal rehearsal(scenario, server.model());
  if (const std::string why = obstacle_to_staging(rehearsal); !why.empty()) {
    throw OverLimit("a real server cannot play it: " + why);
  }
  if (!live::needs_staging(scenario)) return;
  live::Staging staging = stage_scenario(rehearsal, server.staging_options(scenario));
  for (const char* sql : {kRingRowsQuery, kTotalsQuery})
    staging.script.ask(live::kChecker, {.sql = sql});
  Plan plain;
  const live::Playback playback =
      server.rig().play(server.preparation_for(scenario), staging.script.script, {}, plain);

  auto rings = rings_in(playback, *staging.program, scenario.events);
  absl::btree_map<uint32_t, int64_t> pids;  // A client's last backend is the one that played.
  for (const live::LoggedEntry& entry : playback.entries) {
    if (entry.kind == live::EntryKind::kStarted)
      pids[entry.thread] = static_cast<int64_t>(entry.value);
    if (entry.kind == live::EntryKind::kFinding) {
      throw InputError("the extension fails, as `waitlab explore` will show: " +
                       std::string(entry.text));
    }
  }
  for (uint32_t client = 0; client < scenario.actors.size(); ++client) {
    const auto modelled =
        std::ranges::find(trace.backends, rehearsal.life_of(client).owner.pid, &BackendTrace::pid);
    if (modelled == trace.backends.end()) continue;
    ClientRing& ring = rings[pids[client]];
    share_out(ring);
    charge_twins(ring, trace, *modelled, sink);
    rings.erase(pids[client]);
  }
  charge_workers(rings, trace, sink);
}

}  // namespace

bool has_attribution_function(const live::LiveHost& server) {
  return server.surface().has_function("pg_wait_event_trace_by_statement") &&
         server.surface().has_function("pg_get_wait_event_trace");
}

NamedRule extension_rule(live::LiveHost& server) {
  const auto rule_for = [&server](const Scenario& scenario) -> Rule {
    return [&](const Trace& trace, ChargeSink& sink) {
      attribute_by_extension(server, scenario, trace, sink);
    };
  };
  return {.name = "extension", .standard = Standard::kByAnswer, .rule_for = rule_for};
}

}  // namespace waitlab::sim
