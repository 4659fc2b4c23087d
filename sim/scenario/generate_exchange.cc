#include <algorithm>

#include "hooks/trace/event_classes.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/grammar.h"
#include "sim/scenario/profiles.h"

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
    settings.server_version =
        (choices_.chance(1, 3) ? choices_.one_of(kProfiles) : kProfiles.back()).version;
    settings.query_ids = choices_.chance(1, 8) ? 0 : 1;
    settings.ring_records = choices_.chance(1, 5) ? 4U << choices_.below(4) : 4096;
    client_count_ = choices_.chance(1, 6) ? 2 : 1;
    if (client_count_ > 1) settings.deadlock_timeout = milliseconds(50);
    //                             wait cpu fail call try commit rollback parallel row capture
    verb_weights_ = swarm<10>(choices_, {24, 1, 4, 10, 3, 4, 2, 4, 3, 1});
    kind_weights_ = swarm<19>(choices_, {12, 4, 8, 1, 5, 1, 2, 5, 5, 4, 2, 2, 2, 2, 2, 3, 3, 4, 2});
    move_weights_ = swarm<kMoveCount>(choices_, {6, 10, 6, 6, 8, 8, 3, 2, 3, 3, 1, 1, 1, 6, 2});
    // The extended protocol's single messages are of little use without each other.
    move_weights_[kBind] = move_weights_[kExecute] = move_weights_[kParse] * 4 / 3;
    do {
      add_statement();
    } while (scenario_.statements.size() < kBuiltInStatementCount + 6 && choices_.chance(3, 4));
    for (uint32_t client = 0; client < client_count_; ++client) add_client(client);
    if (choices_.chance(1, 8)) make_a_failure_fatal();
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
    kFunctionCall,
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
    if (is_of_another(statement.kind)) {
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
      const Action action = draw_action();
      if (fields_of(action.deed).statement != nullptr && action.target() == kNobody) continue;
      if (objection(scenario_, statement, action) == nullptr) statement.actions.push_back(action);
    }
    scenario_.statements.push_back(std::move(statement));
  }

  Action draw_action() {
    using namespace action;
    static const std::array<Deed, 10> kDeeds = {Wait{},       Cpu{},    Fail{},     Call{},
                                                Try{},        Commit{}, Rollback{}, Parallel{},
                                                LockRow{"t"}, Capture{}};
    Action it = {.deed = kDeeds[choices_.weighted(verb_weights_)]};
    if (choices_.chance(2, 3)) it.stage = static_cast<Stage>(choices_.below(kStageNames.size()));
    const StepFields its = fields_of(it.deed);
    if (its.event != nullptr) {
      *its.event = choices_.one_of(kStatedEvents);
      if (it.stage == Stage::kSend && choices_.chance(1, 2)) *its.event = kClientWriteEvent;
    }
    if (is<Wait, Cpu>(it.deed)) *its.duration = milliseconds(4);
    if (is<Call, Parallel>(it.deed)) *its.times = choices_.chance(1, 5) ? 2 : 1;
    if (its.statement != nullptr) *its.statement = declared_statement();
    if (its.keys != nullptr) its.keys->first = its.keys->last = choices_.below(2);
    if (its.choice != nullptr)
      *its.choice = static_cast<uint8_t>(WAITLAB_TRACE - choices_.below(3));
    return it;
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
    steps_ =
        &scenario_.actors.emplace_back(Actor{.name = index == 0 ? "app" : "other"}).client_steps;
    steps_->reserve(32);
    names_.clear();
    portals_.clear();
    const uint32_t pauses_in_8 = choices_.one_of(std::array{0U, 1U, 2U, 4U, 7U});
    do {
      move(static_cast<Move>(choices_.weighted(move_weights_)));
      if (choices_.chance(pauses_in_8, 8)) add(client::Pause{milliseconds(30)});
    } while (steps_->size() < 40 && choices_.chance(9, 10));
    if (!choices_.chance(1, 6)) add(message::Sync{});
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

  void add(ClientStep step) { steps_->push_back(std::move(step)); }
  void add_either(ClientStep first, ClientStep second) {
    add(std::move(choices_.chance(1, 2) ? second : first));
  }

  void make_a_failure_fatal() {
    for (Statement& statement : scenario_.statements) {
      for (Action& it : statement.actions) {
        const Action fatal = {it.stage, action::Terminate{}};
        if (!is<action::Fail>(it.deed) || objection(scenario_, statement, fatal) != nullptr)
          continue;
        it = fatal;
        return;
      }
    }
  }

  // Half of the time that there is one to declare, the portal is an SQL cursor in place of this
  // one.
  std::string or_cursor(std::string portal) {
    const std::vector<Statement>& all = scenario_.statements;
    const auto declare = std::ranges::find(all, StatementKind::kDeclare, &Statement::kind);
    if (declare == all.end() || choices_.chance(1, 2)) return portal;
    add(message::Query{{static_cast<uint32_t>(StatementKind::kBegin),
                        static_cast<uint32_t>(declare - all.begin())}});
    return portals_.emplace_back(all[declare->of].name);
  }

  void move(Move move) {
    using namespace message;
    std::string name = recall(names_, "a", "b");
    std::string portal = recall(portals_, "x", "y");
    if (move == kSync && choices_.chance(1, 2)) portals_.clear();
    if (move == kParse || move == kWholeStatement) {
      name = coin(names_, "a", "b");
      add(Parse{name, any_statement()});
    }
    if (move == kBind || move == kWholeStatement || move == kReuse) {
      portal = coin(portals_, "x", "y");
      add(Bind{name, portal});
    }
    if (move == kExecute) portal = or_cursor(portal);
    if (move == kExecute || move == kWholeStatement || move == kReuse) {
      add(Execute{portal, choices_.chance(1, 4) ? 1U : 0U});
    }
    if (move == kQuery) {
      Query query;
      do {
        query.statements.push_back(any_statement());
      } while (query.statements.size() < 4 && choices_.chance(1, 4));
      add(query);
    }
    if (move == kDescribe) add_either(DescribeStatement{name}, DescribePortal{portal});
    if (move == kClose) add_either(CloseStatement{name}, ClosePortal{portal});
    if (move == kFunctionCall) add(FunctionCall{any_statement()});
    if (move == kSync) add(Sync{});
    if (move == kFlush) add(Flush{});
    if (move == kCopy) add_either(CopyDone{}, CopyData{});
    if (move == kSplit) add(client::Split{milliseconds(30)});
    if (move == kTimeout) {
      add_either(client::StatementTimeout{}, client::LockTimeout{});
      *fields_of(steps_->back()).duration =
          Duration::of(milliseconds(4).min_ns + kMillisecondNs / 2);
    }
    if (move == kInterrupt) {
      add(choices_.chance(1, 2)
              ? ClientStep(client::Notify{})
              : client::CatchUp{event_code("IO", "RelationMapRead"), milliseconds(2)});
    }
  }

  Choices& choices_;
  Scenario scenario_;
  uint32_t client_count_ = 1;
  std::array<uint32_t, 10> verb_weights_{};
  std::array<uint32_t, 19> kind_weights_{};
  std::array<uint32_t, kMoveCount> move_weights_{};
  std::vector<ClientStep>* steps_ = nullptr;
  std::vector<std::string> names_;
  std::vector<std::string> portals_;
};

}  // namespace

Scenario generate_exchange(Choices& choices) { return ExchangeGenerator(choices).generate(); }

}  // namespace waitlab::sim
