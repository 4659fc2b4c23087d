// A rule gives totals, but each wait has to be judged. There are two ways to learn where one went.
//
// By tags: the rule sees the real names. Each duration is rounded to a multiple of a power of two,
// and a few waits of each event get one of the bits below that. The low bits of a total then say
// which of those are in it. It takes a run of the rule for each such batch.
//
// By names: each wait is given an event of its own. That is for rules that give no totals.
#include "sim/search/outside_rule.h"

#include <map>
#include <sstream>

#include "hooks/trace/decimal.h"
#include "hooks/trace/trace_writer.h"
#include "sim/history/host.h"
#include "sim/search/rule_answer.h"
#include "sim/search/worker.h"
#include "sim/support/child.h"

namespace waitlab::sim {
namespace {

struct Tagging {
  int64_t unit_ns;
  size_t bit_count;
};
// The second is for a rule that rounds its totals, as awk does with any but whole numbers.
constexpr std::array kTaggings = {Tagging{1, 10}, Tagging{1000, 6}};
// Past this many waits of one event, tags take so many runs that names are tried first.
constexpr size_t kTaggedWaitsMax = 120;

using Accounts = std::vector<std::optional<Account>>;  // By wait.

class Inquiry {
 public:
  Inquiry(const std::string& command, int seconds_max, const Trace& trace)
      : command_(command), seconds_max_(seconds_max), trace_(trace) {
    for (size_t backend = 0; backend < trace.backends.size(); ++backend) {
      const std::vector<Row>& rows = trace.backends[backend].rows;
      for (size_t row = 0; row < rows.size(); ++row) {
        if (!rows[row].is_wait()) continue;
        std::vector<size_t>& same = by_event_[trace.names[rows[row].name].event];
        same.push_back(waits_.size());
        waits_.push_back({backend, row});
        most_of_an_event_ = std::max(most_of_an_event_, same.size());
      }
    }
  }

  void charge(ChargeSink& sink) {
    if (waits_.empty()) return;
    const Accounts accounts = find_accounts();
    for (size_t wait = 0; wait < waits_.size(); ++wait) {
      const BackendTrace& backend = trace_.backends[waits_[wait].backend];
      Account account = accounts[wait].value();
      if (account.pid == 0) account.pid = backend.pid;
      sink.charge(backend, backend.rows[waits_[wait].row], account);
    }
  }

 private:
  struct Place {
    size_t backend;
    size_t row;
  };

  Accounts find_accounts() {
    if (gives_totals_ && most_of_an_event_ > kTaggedWaitsMax) {
      Accounts accounts = by_names();
      const std::vector<RuleTotal> answer = try_with_real_names(trace_);
      if (!gives_totals_ || adds_up(trace_, accounts, answer)) return accounts;
    }
    for (const Tagging tagging : kTaggings) {
      std::optional<Accounts> accounts = gives_totals_ ? by_tags(tagging) : std::nullopt;
      if (accounts) return std::move(*accounts);
    }
    return by_names();
  }

  Row& row_in(Trace& trace, size_t wait) const {
    return trace.backends[waits_[wait].backend].rows[waits_[wait].row];
  }

  [[nodiscard]] std::vector<RuleTotal> ask(const Trace& trace) const {
    std::ostringstream csv;
    write_trace_csv(trace, csv);
    const auto while_waiting = [] {
      heartbeat();
      if (should_stop()) throw OverLimit("the rule command was stopped");
    };
    heartbeat();
    return read_rule_answer(
        run_filter({.arguments = {"/bin/sh", "-c", command_}, .keeps_pg_variables = true},
                   csv.str(), "the rule command " + in_quotes(command_),
                   {.seconds = seconds_max_, .output_mib = 256, .while_waiting = while_waiting}));
  }

  // A rule that was written for numbered names may fail on any other.
  std::vector<RuleTotal> try_with_real_names(const Trace& trace) try {
    std::vector<RuleTotal> answer = ask(trace);
    gives_totals_ = std::ranges::all_of(answer, [](auto& it) { return it.total_ns.has_value(); });
    return answer;
  } catch (const FilterFailed&) {
    gives_totals_ = false;
    return {};
  }

  // Nothing, if the totals are not the sums of the waits that their low bits name.
  std::optional<Accounts> by_tags(Tagging tagging) {
    const int64_t modulus_ns = tagging.unit_ns << tagging.bit_count;
    Accounts accounts(waits_.size());
    Trace tagged = trace_;
    std::vector<RuleTotal> answer;
    for (size_t first = 0; first < most_of_an_event_; first += tagging.bit_count) {
      for (const auto& [event, waits] : by_event_) {
        for (size_t i = 0; i < waits.size(); ++i) {
          int64_t& duration_ns = row_in(tagged, waits[i]).value;
          duration_ns -= duration_ns % modulus_ns;
          if (i >= first && i < first + tagging.bit_count)
            duration_ns += tagging.unit_ns << (i - first);
        }
      }
      answer = try_with_real_names(tagged);
      if (!gives_totals_) return std::nullopt;
      for (const RuleTotal& row : answer) {
        const auto waits = by_event_.find(row.event);
        if (waits == by_event_.end()) return std::nullopt;
        const int64_t bits = *row.total_ns % modulus_ns / tagging.unit_ns;
        for (size_t bit = 0; bit < tagging.bit_count && first + bit < waits->second.size(); ++bit) {
          if ((bits >> bit & 1) != 0) accounts[waits->second[first + bit]] = row.account;
        }
      }
    }
    return adds_up(tagged, accounts, answer) ? std::optional(accounts) : std::nullopt;
  }

  // Whether each wait has an account, and `answer` has just the totals that these give.
  [[nodiscard]] bool adds_up(const Trace& shown, const Accounts& accounts,
                             const std::vector<RuleTotal>& answer) const {
    std::map<std::tuple<std::string_view, Bucket, Phase, int32_t, int64_t>, int64_t> balances_ns;
    const auto balance_of = [&](std::string_view event, const Account& it) -> int64_t& {
      return balances_ns[{event, it.bucket, it.phase, it.pid, it.seq}];
    };
    for (const RuleTotal& row : answer) balance_of(row.event, row.account) += *row.total_ns;
    for (size_t wait = 0; wait < waits_.size(); ++wait) {
      if (!accounts[wait]) return false;
      const Row& row = shown.backends[waits_[wait].backend].rows[waits_[wait].row];
      balance_of(shown.names[row.name].event, *accounts[wait]) -= row.value;
    }
    return std::ranges::all_of(balances_ns, [](const auto& it) { return it.second == 0; });
  }

  [[nodiscard]] Accounts by_names() const {
    Trace renamed = trace_;
    for (size_t wait = 0; wait < waits_.size(); ++wait) {
      NameId& name = row_in(renamed, wait).name;
      name = renamed.names.intern(trace_.names[name].type, 'w' + std::to_string(wait));
    }
    Accounts accounts(waits_.size());
    for (const RuleTotal& row : ask(renamed)) {
      const std::optional<int64_t> wait =
          row.event.starts_with('w') ? parse_integer(row.event.substr(1)) : std::nullopt;
      if (!wait || static_cast<uint64_t>(*wait) >= waits_.size()) {
        throw InputError(kRuleOutputName, row.line,
                         "the trace had no wait called " + in_quotes(row.event));
      }
      if (std::exchange(accounts[*wait], row.account)) {
        throw InputError(kRuleOutputName, row.line,
                         "the wait " + in_quotes(row.event) + " is charged twice");
      }
    }
    const auto missing = std::ranges::find(accounts, std::optional<Account>());
    if (missing == accounts.end()) return accounts;
    throw InputError(
        kRuleOutputName, 0,
        "no row charges the wait 'w" + std::to_string(missing - accounts.begin()) + "'");
  }

  const std::string& command_;
  const int seconds_max_;
  const Trace& trace_;
  std::vector<Place> waits_;
  std::map<std::string, std::vector<size_t>> by_event_;
  size_t most_of_an_event_ = 0;
  bool gives_totals_ = true;  // Until an answer shows otherwise.
};

}  // namespace

NamedRule outside_rule(const std::string& command, int seconds_max) {
  return {"outside", Standard::kByAnswer, [=](const Trace& trace, ChargeSink& sink) {
            Inquiry(command, seconds_max, trace).charge(sink);
          }};
}

}  // namespace waitlab::sim
