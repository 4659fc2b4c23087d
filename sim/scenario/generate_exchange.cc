#include <algorithm>

#include "hooks/trace/event_classes.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

constexpr std::array kStatedEvents = {
    event_code("IO", "DataFileRead"),      event_code("Lock", "object"),
    event_code("LWLock", "BufferContent"), event_code("Timeout", "PgSleep"),
    event_code("IPC", "BufferIo"),         event_code("IO", "BuffileWrite")};
constexpr uint32_t kClientWriteEvent = event_code("Client", "ClientWrite");
constexpr int64_t kMillisecondNs = 1'000'000;

// Keeps the first weight, and switches each of the others off half of the time.
template <size_t kCount>
std::array<uint32_t, kCount> swarm(Choices& choices, std::array<uint32_t, kCount> weights) {
  for (size_t i = 1; i < kCount; ++i) weights[i] *= choices.below(2);
  return weights;
}

class ExchangeGenerator {
 public:
  explicit ExchangeGenerator(Choices& choices) : choices_(choices) {}

  Scenario generate() {
    Settings& settings = scenario_.settings;
    settings.server_version = choices_.chance(1, 3) ? 15 : 18;
    settings.query_ids = choices_.chance(1, 8) ? 0 : 1;
    settings.ring_records = choices_.chance(1, 5) ? 4U << choices_.below(4) : 4096;
    client_count_ = choices_.chance(1, 6) ? 2 : 1;
    if (client_count_ > 1) settings.deadlock_timeout = milliseconds(50);
    //                             wait cpu fail call try commit rollback parallel row capture
    verb_weights_ = swarm<10>(choices_, {24, 1, 4, 10, 3, 4, 2, 4, 3, 1});
    kind_weights_ = swarm<19>(choices_, {12, 4, 8, 1, 5, 1, 2, 5, 5, 4, 2, 2, 2, 2, 2, 3, 3, 4, 2});
    move_weights_ = swarm<kMoveCount>(choices_, {6, 10, 6, 6, 8, 8, 3, 2, 3, 3, 1, 1, 1, 6});
    // The extended protocol's single messages are of little use without each other.
    move_weights_[kBind] = move_weights_[kExecute] = move_weights_[kParse] * 4 / 3;
    do {
      add_statement();
    } while (scenario_.statements.size() < kBuiltInStatementCount + 6 && choices_.chance(3, 4));
    for (uint32_t client = 0; client < client_count_; ++client) add_client(client);
    return std::move(scenario_);
  }

 private:
  enum Move : uint8_t {
    kQuery,
    kWholeStatement,
    kSync,
    kParse,
    kBind,
    kExecute,
    kDescribe,
    kClose,
    kInterrupt,
    kCopy,
    kSplit,
    kTimeout,
    kFlush,
    kReuse,
    kMoveCount
  };

  Duration milliseconds(uint32_t max) {
    return Duration::of(kMillisecondNs * choices_.between(1, max));
  }

  // Among those declared so far; kNobody if there is none.
  uint32_t declared_statement() {
    const auto count = static_cast<uint32_t>(scenario_.statements.size()) - kBuiltInStatementCount;
    return count == 0 ? kNobody : kBuiltInStatementCount + choices_.below(count);
  }

  void add_statement() {
    Statement statement = {.name = {'s', static_cast<char>('1' + scenario_.statements.size() -
                                                           kBuiltInStatementCount)}};
    statement.kind =
        static_cast<StatementKind>(kBuiltInStatementCount + choices_.weighted(kind_weights_));
    if (choices_.chance(1, 16)) statement.kind = static_cast<StatementKind>(choices_.below(6));
    if (needs_subject(statement.kind)) {
      statement.of = declared_statement();
      const StatementKind of =
          statement.of == kNobody ? StatementKind::kEmpty : scenario_.statements[statement.of].kind;
      if (of != StatementKind::kSelect &&
          (statement.kind >= StatementKind::kDeclare || !modifies_rows(of))) {
        statement.kind = StatementKind::kSelect;
        statement.of = kNobody;
      }
    }
    if (choices_.chance(1, 3)) statement.table = "t";
    statement.rows = choices_.one_of(std::array{1U, 1U, 2U, 3U, 0U});
    // Most draws are of things that cannot happen at that stage, so there are many tries.
    for (int tries = 0; tries < 12 && choices_.chance(5, 6); ++tries) {
      const Step action = draw_action();
      const bool needs_target =
          action.verb == Verb::kCall || action.verb == Verb::kTry || action.verb == Verb::kParallel;
      if (needs_target && action.target == kNobody) continue;
      if (objection(scenario_, statement, action) == nullptr) statement.actions.push_back(action);
    }
    scenario_.statements.push_back(std::move(statement));
  }

  Step draw_action() {
    constexpr std::array kVerbs = {Verb::kWait,    Verb::kCpu,    Verb::kFail,     Verb::kCall,
                                   Verb::kTry,     Verb::kCommit, Verb::kRollback, Verb::kParallel,
                                   Verb::kLockRow, Verb::kCapture};
    Step action = {.verb = kVerbs[choices_.weighted(verb_weights_)]};
    if (choices_.chance(2, 3))
      action.stage = static_cast<Stage>(choices_.below(kStageNames.size()));
    switch (action.verb) {
      case Verb::kWait:
        action.event = choices_.one_of(kStatedEvents);
        if (action.stage == Stage::kSend && choices_.chance(1, 2)) action.event = kClientWriteEvent;
        [[fallthrough]];
      case Verb::kCpu: action.duration = milliseconds(4); break;
      case Verb::kCall:
      case Verb::kParallel: action.times = choices_.chance(1, 5) ? 2 : 1; [[fallthrough]];
      case Verb::kTry: action.target = declared_statement(); break;
      case Verb::kLockRow:
        action.name = "t";
        action.count = choices_.below(2);
        break;
      case Verb::kCapture: action.option = WAITLAB_TRACE - choices_.below(3); break;
      default: break;
    }
    return action;
  }

  uint32_t any_statement() {
    constexpr std::array<uint32_t, kBuiltInStatementCount> kWeights = {8, 5, 2, 3, 1, 3, 1, 1};
    return choices_.chance(1, 4) ? static_cast<uint32_t>(choices_.weighted(kWeights))
                                 : declared_statement();
  }

  std::string any_name(const char* first, const char* second) {
    return choices_.one_of(std::array{"", "", first, second});
  }

  void add_client(uint32_t index) {
    steps_ = &scenario_.actors.emplace_back(Actor{.name = index == 0 ? "app" : "other"}).steps;
    steps_->reserve(32);
    names_.clear();
    portals_.clear();
    const uint32_t pauses_in_8 = choices_.one_of(std::array{0U, 1U, 2U, 4U, 7U});
    do {
      move(static_cast<Move>(choices_.weighted(move_weights_)));
      if (choices_.chance(pauses_in_8, 8))
        steps_->push_back({.verb = Verb::kPause, .duration = milliseconds(30)});
    } while (steps_->size() < 40 && choices_.chance(9, 10));
    if (!choices_.chance(1, 6)) steps_->push_back({.verb = Verb::kSync});
  }

  // Mostly one that the client has used already, since anything else only fails.
  std::string recall(const std::vector<std::string>& used, const char* first, const char* second) {
    return used.empty() || choices_.chance(1, 8) ? any_name(first, second) : choices_.one_of(used);
  }

  // Mostly one that it has not, for the same reason.
  std::string coin(std::vector<std::string>& used, const char* first, const char* second) {
    std::string name = any_name(first, second);
    if (std::find(used.begin(), used.end(), name) == used.end()) return used.emplace_back(name);
    return choices_.chance(1, 8) ? name : "";
  }

  void move(Move move) {
    std::vector<Step>& steps = *steps_;
    std::string name = recall(names_, "a", "b");
    std::string portal = recall(portals_, "x", "y");
    if (move == kSync && choices_.chance(1, 2)) portals_.clear();
    if (move == kParse || move == kWholeStatement) {
      name = coin(names_, "a", "b");
      steps.push_back({.verb = Verb::kParse, .target = any_statement(), .name = name});
    }
    if (move == kBind || move == kWholeStatement || move == kReuse) {
      portal = coin(portals_, "x", "y");
      steps.push_back({.verb = Verb::kBind, .name = name, .portal = portal});
    }
    if (move == kExecute || move == kWholeStatement || move == kReuse) {
      steps.push_back(
          {.verb = Verb::kExecute, .count = choices_.chance(1, 4) ? 1U : 0U, .portal = portal});
    }
    if (move == kQuery) {
      Step& query = steps.emplace_back(Step{.verb = Verb::kQuery});
      do {
        query.statements.push_back(any_statement());
      } while (query.statements.size() < 4 && choices_.chance(1, 4));
    }
    if (move == kDescribe || move == kClose) {
      const bool describes = move == kDescribe;
      steps.push_back(
          choices_.chance(1, 2)
              ? Step{.verb = describes ? Verb::kDescribePortal : Verb::kClosePortal,
                     .portal = portal}
              : Step{.verb = describes ? Verb::kDescribeStatement : Verb::kCloseStatement,
                     .name = name});
    }
    add_aside(move);
  }

  void add_aside(Move move) {
    const auto either = [&](Verb first, Verb second) {
      return choices_.chance(1, 2) ? second : first;
    };
    Step step;
    switch (move) {
      case kSync: step.verb = Verb::kSync; break;
      case kFlush: step.verb = Verb::kFlush; break;
      case kCopy: step.verb = either(Verb::kCopyDone, Verb::kCopyData); break;
      case kSplit: step = {.verb = Verb::kSplit, .duration = milliseconds(30)}; break;
      case kTimeout:
        step.verb = either(Verb::kStatementTimeout, Verb::kLockTimeout);
        step.duration = Duration::of(milliseconds(4).min_ns + kMillisecondNs / 2);
        break;
      case kInterrupt:
        step.verb = either(Verb::kCatchUp, Verb::kNotify);
        if (step.verb == Verb::kNotify) break;
        step.event = event_code("IO", "RelationMapRead");
        step.duration = milliseconds(2);
        break;
      default: return;
    }
    steps_->push_back(step);
  }

  Choices& choices_;
  Scenario scenario_;
  uint32_t client_count_ = 1;
  std::array<uint32_t, 10> verb_weights_{};
  std::array<uint32_t, 19> kind_weights_{};
  std::array<uint32_t, kMoveCount> move_weights_{};
  std::vector<Step>* steps_ = nullptr;
  std::vector<std::string> names_;
  std::vector<std::string> portals_;
};

}  // namespace

Scenario generate_exchange(Choices& choices) { return ExchangeGenerator(choices).generate(); }

}  // namespace waitlab::sim
