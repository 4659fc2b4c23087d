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
constexpr std::string_view kNewEvent = "LWLock:a \"quoted\" #name";
constexpr int64_t kMillisecondNs = 1'000'000;

constexpr size_t kDeedCount = 14;
// In the order of draw_action()'s list.
constexpr std::array<uint32_t, kDeedCount> kVerbWeights = {24, 1, 4, 10, 3, 4, 2,
                                                           4,  3, 1, 1,  1, 6, 12};
// In the order of StatementKind, from kSelect.
constexpr std::array<uint32_t, kStatementKindNames.size() - kBuiltInStatementCount> kKindWeights = {
    16, 4, 8, 1, 5, 1, 2, 5, 5, 4, 2, 2, 2, 2, 3, 3, 3, 4, 2, 3, 2, 2, 2, 2, 1, 1};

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
    goes_to_extremes_ = choices_.chance(1, 8);
    settings.spans_as_patch = goes_to_extremes_ && choices_.chance(1, 8) ? 1 : 0;
    verb_weights_ = swarm(choices_, kVerbWeights);
    kind_weights_ = swarm(choices_, kKindWeights);
    move_weights_ =
        swarm<kMoveCount>(choices_, {6, 10, 6, 6, 8, 8, 3, 2, 3, 3, 1, 2, 1, 6, 2, 2, 1, 2, 2, 1});
    if (!goes_to_extremes_) {
      verb_weights_[kDeedCount - 1] = verb_weights_[kDeedCount - 2] = move_weights_[kCrowd] = 0;
    }
    // The extended protocol's single messages are of little use without each other.
    move_weights_[kBind] = move_weights_[kExecute] = move_weights_[kParse] * 4 / 3;
    do {
      add_statement();
    } while (scenario_.statements.size() < kBuiltInStatementCount + 6 && choices_.chance(3, 4));
    for (uint32_t client = 0; client < client_count_; ++client) add_client(client);
    if (choices_.chance(1, 8)) make_a_failure_fatal();
    if (first_of(StatementKind::kPrepareTransaction) != kNobody) bound_lock_waits();
    forget_unused_event_name(scenario_);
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
    kLoop,
    kTwoPhase,
    kUseSqlObject,
    kNotification,
    kCrowd,
    kMoveCount
  };

  Duration milliseconds(uint32_t max) {
    return Duration::of(kMillisecondNs * choices_.between(1, max));
  }

  Duration length(uint32_t max_ms) {
    constexpr std::array<int64_t, 6> kExtremes = {0, 0, 1, 1000, 900'000, 1'100'000'000};
    if (goes_to_extremes_ && choices_.chance(1, 3)) return Duration::of(choices_.one_of(kExtremes));
    return milliseconds(max_ms);
  }

  std::string any_label() { return choices_.one_of(std::array{"", "a", "b"}); }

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
    if (takes_label(statement.kind)) statement.label = any_label();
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
    if (goes_to_extremes_ && choices_.chance(1, 8))
      statement.query_id = choices_.one_of(std::array{INT64_MIN, int64_t{-1}, INT64_MAX});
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
    static const std::array<Deed, kDeedCount> kDeeds = {Wait{},
                                                        Cpu{},
                                                        Fail{},
                                                        Call{},
                                                        Try{},
                                                        Commit{},
                                                        Rollback{},
                                                        Parallel{},
                                                        LockRow{"t"},
                                                        Capture{},
                                                        Cancel{},
                                                        HangUp{},
                                                        Read{.buffered = 30, .cached = 50},
                                                        Truncate{}};
    Action it = {.deed = kDeeds[choices_.weighted(verb_weights_)]};
    if (choices_.chance(2, 3)) it.stage = static_cast<Stage>(choices_.below(kStageNames.size()));
    const StepFields its = fields_of(it.deed);
    if (its.event != nullptr) {
      *its.event = choices_.one_of(kStatedEvents);
      if (it.stage == Stage::kSend && choices_.chance(1, 2)) *its.event = kClientWriteEvent;
      if (goes_to_extremes_ && choices_.chance(1, 4)) *its.event = extreme_event();
      if (choices_.chance(1, 16)) *its.series = "turns";
    }
    if (is<Wait, Cpu, Truncate>(it.deed)) *its.duration = length(4);
    if (is<Call, Parallel>(it.deed)) *its.times = choices_.chance(1, 5) ? 2 : 1;
    if (is<Wait, Read>(it.deed) && goes_to_extremes_) *its.times = choices_.between(1, 3);
    if (is<Fail>(it.deed) && choices_.chance(1, 4)) *its.count = choices_.between(1, 3);
    if (its.statement != nullptr) *its.statement = declared_statement();
    if (its.keys != nullptr) its.keys->first = its.keys->last = choices_.below(2);
    if (its.choice != nullptr)
      *its.choice = static_cast<uint8_t>(WAITLAB_TRACE - choices_.below(3));
    return it;
  }

  uint32_t extreme_event() {
    const uint32_t pick = choices_.below(16);
    if (pick > 12) return scenario_.events.code_of(kNewEvent);
    return pick == 1 ? WAITLAB_CLIENT_READ : kClientWriteEvent;
  }

  // The first that is of this kind, or kNobody.
  [[nodiscard]] uint32_t first_of(StatementKind kind) const {
    const std::vector<Statement>& all = scenario_.statements;
    const auto found = std::ranges::find(all, kind, &Statement::kind);
    return found == all.end() ? kNobody : static_cast<uint32_t>(found - all.begin());
  }

  // Declares one if there is none.
  uint32_t statement_of_kind(StatementKind kind) {
    if (first_of(kind) == kNobody) {
      const std::string name(kStatementKindNames[static_cast<size_t>(kind)]);
      scenario_.statements.push_back({.name = name, .kind = kind});
    }
    return first_of(kind);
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
    Actor& actor = scenario_.actors.emplace_back(Actor{.name = index == 0 ? "app" : "other"});
    if (choices_.chance(1, 16)) actor.backend_type = kWalsenderType;
    steps_ = &actor.client_steps;
    steps_->reserve(32);
    names_.clear();
    portals_.clear();
    const uint32_t pauses_in_8 = choices_.one_of(std::array{0U, 1U, 2U, 4U, 7U});
    do {
      const auto drawn = static_cast<Move>(choices_.weighted(move_weights_));
      // A replication connection refuses the extended protocol, and then skips to a Sync.
      const bool mostly_fails = drawn == kWholeStatement || drawn == kParse || drawn == kBind ||
                                drawn == kExecute || drawn == kReuse;
      const bool is_replaced =
          actor.backend_type == kWalsenderType && mostly_fails && choices_.chance(7, 8);
      move(is_replaced ? kQuery : drawn);
      if (choices_.chance(pauses_in_8, 8)) add(client::Pause{length(30)});
    } while (steps_->size() < 40 && choices_.chance(9, 10));
    if (choices_.chance(1, 8)) add(client::Series{"turns", {-1, length(4).min_ns, -2}});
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

  // A prepared transaction that nobody finishes would keep a client waiting for ever.
  void bound_lock_waits() {
    for (Actor& actor : scenario_.actors) {
      actor.client_steps.insert(actor.client_steps.begin(), client::LockTimeout{milliseconds(60)});
    }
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

  // Has SQL make a cursor or a prepared statement, whose name later moves may then use.
  void make_sql_object() {
    using enum StatementKind;
    const uint32_t maker = first_of(choices_.one_of(std::array{kDeclare, kDeclareHold, kPrepare}));
    if (maker == kNobody) return;
    const Statement& statement = scenario_.statements[maker];
    message::Query query = {{static_cast<uint32_t>(kBegin), maker}};
    if (statement.kind != kDeclare) query.statements = {maker};
    add(query);
    (statement.kind == kPrepare ? names_ : portals_)
        .push_back(scenario_.statements[statement.of].name);
  }

  void prepare_transaction() {
    using enum StatementKind;
    add(message::Query{
        {static_cast<uint32_t>(kBegin), any_statement(), statement_of_kind(kPrepareTransaction)}});
    const StatementKind ending = choices_.chance(1, 3) ? kRollbackPrepared : kCommitPrepared;
    if (choices_.chance(3, 4)) add(message::Query{{statement_of_kind(ending)}});
  }

  void listen_or_notify() {
    const bool listens = choices_.chance(steps_->size() < 8 ? 3 : 1, 4);
    add(message::Query{
        {statement_of_kind(listens ? StatementKind::kListen : StatementKind::kNotify)}});
  }

  void add_loop() {
    add(client::Loop{choices_.between(1, 3)});
    do {
      move(choices_.one_of(std::array{kQuery, kWholeStatement, kReuse, kSync}));
    } while (steps_->size() < 40 && choices_.chance(1, 2));
    add(client::End{});
  }

  // Portals or statements, to just short of what the recorder can list or just past it.
  void add_crowd() {
    using namespace message;
    const bool is_of_statements = choices_.chance(1, 8);
    const bool is_named = choices_.chance(1, 2);
    const bool executes = choices_.chance(2, 3);
    const uint32_t statement =
        choices_.chance(1, 4) ? static_cast<uint32_t>(StatementKind::kEmpty) : declared_statement();
    add(Parse{"", statement});
    for (uint32_t left = (is_of_statements ? 254 : 62) + choices_.below(5); left != 0; --left) {
      const std::string name = 'n' + std::to_string(left);
      const std::string portal = is_named ? name : "";
      is_of_statements ? add(Parse{name, statement}) : add(Bind{"", portal});
      if (!is_of_statements && executes) add(Execute{portal});
    }
    move(kWholeStatement);
  }

  void add_timeout() {
    using namespace client;
    static const std::array<ClientStep, 6> kTimeouts = {
        StatementTimeout{}, StatementTimeout{}, LockTimeout{},
        LockTimeout{},      IdleTimeout{},      IdleInTransactionTimeout{}};
    add(choices_.one_of(kTimeouts));
    const uint32_t max_ms = is<StatementTimeout, LockTimeout>(steps_->back()) ? 4 : 30;
    *fields_of(steps_->back()).duration =
        Duration::of(milliseconds(max_ms).min_ns + kMillisecondNs / 2);
  }

  void add_interrupt() {
    if (choices_.chance(1, 12)) return add(client::Terminate{});
    const uint32_t event = goes_to_extremes_ && choices_.chance(1, 2)
                               ? extreme_event()
                               : event_code("IO", "RelationMapRead");
    add_either(client::Notify{}, client::CatchUp{event, length(2)});
  }

  void move(Move move) {
    using namespace message;
    if (move == kUseSqlObject || (move == kExecute && choices_.chance(1, 2))) make_sql_object();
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
    if (move == kCopy) choices_.chance(1, 6) ? add(CopyFail{}) : add_either(CopyDone{}, CopyData{});
    if (move == kSplit) add(client::Split{length(30)});
    if (move == kTimeout) add_timeout();
    if (move == kInterrupt) add_interrupt();
    if (move == kLoop) add_loop();
    if (move == kTwoPhase) prepare_transaction();
    if (move == kNotification) listen_or_notify();
    if (move == kCrowd) add_crowd();
  }

  Choices& choices_;
  Scenario scenario_;
  uint32_t client_count_ = 1;
  bool goes_to_extremes_ = false;  // Counts, durations and events from their boundaries too.
  std::array<uint32_t, kDeedCount> verb_weights_{};
  std::array<uint32_t, kKindWeights.size()> kind_weights_{};
  std::array<uint32_t, kMoveCount> move_weights_{};
  std::vector<ClientStep>* steps_ = nullptr;
  std::vector<std::string> names_;
  std::vector<std::string> portals_;
};

}  // namespace

void forget_unused_event_name(Scenario& scenario) {
  if (scenario.events == EventCatalog()) return;
  const auto uses_it = [code = scenario.events.code_of(kNewEvent)](const auto& step) {
    const uint32_t* event = fields_of(step).event;
    return event != nullptr && *event == code;
  };
  for (const Statement& statement : scenario.statements) {
    if (std::ranges::any_of(statement.actions, uses_it, &Action::deed)) return;
  }
  for (const Actor& actor : scenario.actors) {
    if (std::ranges::any_of(actor.client_steps, uses_it)) return;
  }
  scenario.events = {};
}

Scenario generate_exchange(Choices& choices) { return ExchangeGenerator(choices).generate(); }

}  // namespace waitlab::sim
