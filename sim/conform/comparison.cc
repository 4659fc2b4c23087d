#include "sim/conform/comparison.h"

#include <algorithm>
#include <map>

#include "hooks/trace/input_error.h"
#include "sim/conform/transcript.h"

namespace waitlab::sim {
namespace {

// The same process in the model and on the server.
struct Twin {
  std::string name;
  const BackendTrace* model;
  const BackendTrace* server;
  Transcript model_lines;
  Transcript server_lines;
};

const BackendTrace& backend_with_pid(const Trace& trace, int32_t pid) {
  static const BackendTrace kNoRing;
  const auto found = std::ranges::find(trace.backends, pid, &BackendTrace::pid);
  return found == trace.backends.end() ? kNoRing : *found;
}

// In the order in which they started.
std::vector<const BackendTrace*> workers_of(const Trace& trace, int32_t leader_pid) {
  std::multimap<int64_t, const BackendTrace*> by_start;
  for (const BackendTrace& backend : trace.backends) {
    const auto start = std::ranges::find(backend.rows, RecordKind::kWorkerStart, &Row::kind);
    if (start != backend.rows.end() && start->depth == leader_pid) {
      by_start.emplace(start->timestamp_ns, &backend);
    }
  }
  std::vector<const BackendTrace*> workers;
  workers.reserve(by_start.size());
  for (const auto& [start_ns, worker] : by_start) workers.push_back(worker);
  return workers;
}

class ChargeList final : public ChargeSink {
 public:
  struct Entry {
    int32_t pid;
    int64_t seq;
    Account account;
  };

  void charge(const BackendTrace& backend, const Row& wait, const Account& account) override {
    entries.push_back({backend.pid, wait.seq, account});
  }

  std::vector<Entry> entries;
};

class Comparer {
 public:
  explicit Comparer(const ComparisonInput& input)
      : input_(input), judge_(input.judge), server_(input.performance.trace) {
    for (uint32_t action = 0; action < input.program.action_count; ++action) {
      const uint32_t event = input.program.actions[action].event;
      if (event != 0) stated_.emplace(action, input.scenario.events.label_of(event));
    }
  }

  Comparison compare() {
    for (uint32_t client = 0; client < input_.scenario.actors.size(); ++client) add_client(client);
    if (!difference_.empty()) return {difference_};
    return {"", score(reference_rule()), score(exact_rule())};
  }

 private:
  [[nodiscard]] bool is_stated(const std::string& label) const {
    return std::ranges::any_of(stated_, [&](const auto& it) { return it.second == label; });
  }

  // The waits that the model derives and a server repeats. With several clients, who flushes whose
  // commit is a race.
  [[nodiscard]] std::optional<std::string> derived_name(const EventName& name) const {
    const std::string label = lower_case(name.label());
    if (name.is_client_wait || label == "lock:relation" || label == "lock:transactionid" ||
        label == "lock:tuple" || label == "lock:frozenid") {
      return name.label();
    }
    for (const char* wal : {"IO:WalWrite", "IO:WalSync"}) {
      if (label == lower_case(wal) && (input_.scenario.actors.size() == 1 || is_stated(wal))) {
        return wal;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Transcript transcribe_side(bool is_model, const BackendTrace& backend,
                                           const Twin* leader) const {
    const WaitNamer name_wait = [&](const EventName& name) -> std::optional<std::string> {
      if (is_model && is_stated(name.label())) return name.label();
      const std::optional<uint32_t> action = is_model ? std::nullopt : staged_action(name);
      return action ? stated_.at(*action) : derived_name(name);
    };
    const Trace& trace = is_model ? judge_.trace() : server_;
    if (leader == nullptr) return transcribe(trace, backend, name_wait);
    return transcribe(trace, backend, name_wait, [&](int64_t seq) {
      const auto line = is_model ? line_of(leader->model_lines, *leader->model, seq)
                                 : line_of(leader->server_lines, *leader->server, seq);
      return line ? "line " + std::to_string(*line + 1) : "nothing";
    });
  }

  void expect_equal(const std::string& what, const std::vector<std::string>& model,
                    const std::vector<std::string>& server) {
    const std::string diff = first_difference(model, server);
    if (!diff.empty()) difference_ += what + ":\n" + diff;
  }

  Twin add_twin(const std::string& name, const BackendTrace& model, const BackendTrace& server,
                const Twin* leader) {
    const Twin& twin =
        twins_.emplace_back(Twin{name, &model, &server, transcribe_side(true, model, leader),
                                 transcribe_side(false, server, leader)});
    expect_equal("trace of " + name, twin.model_lines.lines, twin.server_lines.lines);
    return twin;
  }

  void add_client(uint32_t client) {
    const std::string& name = input_.scenario.actors[client].name;
    const Life& life = input_.model.life_of(client);
    const Performance::Client& played = input_.performance.clients[client];
    std::vector<std::string> replies;
    for (const Note& note : life.notes) {
      const bool is_reply = note.kind != Note::Kind::kMessage && note.text[0] == '<';
      if (is_reply && !note.text.ends_with('!')) replies.push_back(note.text);
    }
    replies.erase(replies.begin());  // The ReadyForQuery of the start-up.
    expect_equal("replies to " + name, replies, played.replies);

    const Twin leader = add_twin(name, backend_with_pid(judge_.trace(), life.owner.pid),
                                 backend_with_pid(server_, played.pid), nullptr);
    const auto modelled = workers_of(judge_.trace(), life.owner.pid);
    const auto real = workers_of(server_, played.pid);
    expect_equal("traced workers of " + name, {std::to_string(modelled.size())},
                 {std::to_string(real.size())});
    for (size_t i = 0; i < modelled.size() && modelled.size() == real.size(); ++i) {
      add_twin("a worker of " + name, *modelled[i], *real[i], &leader);
    }
  }

  // The server's trace, from where the scenario's own ring would begin.
  [[nodiscard]] Trace server_trace_in_ring() const {
    Trace trace = server_;
    for (const Twin& twin : twins_) {
      if (twin.model->rows.size() <= input_.ring_records) continue;
      const std::vector<size_t>& rows = twin.model_lines.rows;
      const size_t line =
          std::ranges::lower_bound(rows, twin.model->rows.size() - input_.ring_records) -
          rows.begin();
      std::vector<Row>& kept = trace.backends[twin.server - server_.backends.data()].rows;
      const size_t lost_count = line < rows.size() ? twin.server_lines.rows[line] : kept.size();
      kept.erase(kept.begin(), kept.begin() + static_cast<ptrdiff_t>(lost_count));
    }
    return trace;
  }

  // The model's row for one of the server's, if that was compared.
  [[nodiscard]] std::pair<const Twin*, const Row*> counterpart(int32_t pid, int64_t seq) const {
    for (const Twin& twin : twins_) {
      if (twin.server->pid != pid) continue;
      const std::optional<size_t> line = line_of(twin.server_lines, *twin.server, seq);
      return {&twin, line ? &twin.model->rows[twin.model_lines.rows[*line]] : nullptr};
    }
    return {};
  }

  // The rule reads the server's trace. Since the lines agree, each of its waits and markers is one
  // of the model's, whose true owner is a message that the client sent.
  [[nodiscard]] RuleScore score(const NamedRule& rule) const {
    ChargeList charges;
    rule.rule(server_trace_in_ring(), charges);
    std::map<const Row*, int64_t> real_durations_ns;
    const auto translate = [&](const Trace& /*model*/, ChargeSink& sink) {
      for (auto [pid, seq, account] : charges.entries) {
        const auto [twin, wait] = counterpart(pid, seq);
        if (wait == nullptr) continue;
        const auto [owner, opener] = counterpart(account.pid, account.seq);
        account.pid = owner != nullptr ? owner->model->pid : 0;
        account.seq = opener != nullptr ? opener->seq : kNoLink;
        real_durations_ns[wait] = std::ranges::find(twin->server->rows, seq, &Row::seq)->value;
        sink.charge(*twin->model, *wait, account);
      }
    };
    RuleScore score = {.by_client = judge_by_what_was_sent(input_.scenario, input_.program,
                                                           input_.performance, rule.rule)};
    for (const Charge& charge : judge_.score({rule.name, rule.standard, translate}).charges) {
      const Row& wait = judge_.trace().backends[charge.backend].rows[charge.row];
      ++score.wait_count;
      if (charge.judgement == Judgement::kUnknown) score.unknown_ns += real_durations_ns[&wait];
      if (charge.judgement != Judgement::kWrong) continue;
      ++score.wrong_count;
      score.wrong_ns += real_durations_ns[&wait];
    }
    return score;
  }

  const ComparisonInput& input_;
  const Judge& judge_;
  const Trace& server_;
  std::map<uint32_t, std::string> stated_;  // The labels of the program's waits, by action.
  std::vector<Twin> twins_;
  std::string difference_;
};

}  // namespace

Comparison compare_with_model(const ComparisonInput& input) { return Comparer(input).compare(); }

}  // namespace waitlab::sim
