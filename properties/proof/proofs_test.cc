// Proofs of scenarios: they agree with the search that has no reduction, and each of the corpus's
// refutes a mutant.
#include <gtest/gtest.h>

#include <fstream>
#include <set>

#include "hooks/record/call_timer.h"
#include "properties/proof/enumerate.h"
#include "properties/sim/simulated.h"
#include "sim/history/describe.h"
#include "sim/model/private_stores.h"
#include "sim/search/prove.h"
#include "sim/search/reproduce.h"
#include "sim/support/match.h"

namespace waitlab::sim {
namespace {

// What the readers were given, whenever that was.
std::string outcome_of(const Scenario& scenario, const History& history) {
  std::vector<std::string> by_reader(scenario.actors.size() + 1);
  history.each<Visit>([&](const Visit& visit) {
    std::string& text = by_reader[std::min<size_t>(visit.reader, scenario.actors.size())];
    text += std::to_string(visit.result);
    match(visit.what, [&](const auto& got) {
      if constexpr (requires { describe(got, scenario.events); }) {
        for (const std::string& line : describe(got, scenario.events)) text += line;
      }
    });
  });
  std::string outcome;
  for (const std::string& text : by_reader) outcome.append(text).append("\n");
  return outcome;
}

// It notes the outcome of each run that ends. REQUIRES: they are made in this process.
class NotingHost final : public Host {
 public:
  [[nodiscard]] uint32_t features() const override { return model_host().features(); }
  [[nodiscard]] bool survives_subject() const override { return false; }
  [[nodiscard]] Scenario generate(Choices& /*choices*/, Focus /*focus*/) const override {
    return {};
  }
  Run play(const Scenario& scenario, const PlayOptions& options) override {
    Run run = model_host().play(scenario, options);
    if (!Engine::instance().was_stopped()) outcomes.insert(outcome_of(scenario, run.history));
    return run;
  }

  std::set<std::string> outcomes;
};

constexpr const char* kSmallScenarios[] = {
    "ring 1\ncapture off\nprocess w\n capture trace\n wait IO:DataFileRead 1ms\nprocess r\n "
    "read-trace w",
    "capture off\nprocess w\n capture stats\n mark commit\nprocess r\n read-totals w",
    "capture off\nprocess w\n capture stats\n wait IO:DataFileRead 1ms\nprocess r\n reset w",
    "capture off\nprocess a\n io relation/normal/read 1ms operations 1\n flush-io\nprocess r\n "
    "read-io a",
    "faults kill\ncapture off\nprocess w\n capture trace\n exit\nprocess r\n read-trace w"};

TEST(Reduction, ReachesTheOutcomesOfTheSearchWithoutIt) {
  for (const char* text : kSmallScenarios) {
    Scenario scenario = parse_scenario(text, "");
    scenario.settings.causal_order = 1;
    NotingHost reduced;
    const Enumeration counts = enumerate(
        2, [&](Strategy& it) { reduced.play(scenario, {.strategy = &it}); }, [](auto&) {});
    NotingHost whole;
    const Trial trial = run_trial(Choices(0), {.host = &whole,
                                               .scenario = &scenario,
                                               .search = Search::kExhaustive,
                                               .bounds = {.preemptions = 2}});
    EXPECT_TRUE(trial.exhausted) << text;
    EXPECT_GT(whole.outcomes.size(), 1U) << text;
    EXPECT_EQ(reduced.outcomes, whole.outcomes) << text;
    EXPECT_LT(counts.schedule_count, trial.schedule_count) << text;
  }
}

// Each order of the recorder in turn is weakened, so that some verdicts are "violated".
TEST(Reduction, GivesTheVerdictsOfTheSearchWithoutIt) {
  uint32_t violated_count = 0;
  for (const char* text : std::span(kSmallScenarios).first(2)) {
    Scenario scenario = parse_scenario(text, "");
    scenario.settings.causal_order = 1;
    const TrialOptions options = {.host = &model_host(),
                                  .scenario = &scenario,
                                  .search = Search::kExhaustive,
                                  .bounds = {.preemptions = 1}};
    const Proof proof = prove({}, options);
    ASSERT_EQ(proof.verdict, Proof::Verdict::kProved) << text;
    for (const Need& need : find_needs({}, {&options, 1}, {&proof, 1})) {
      TrialOptions weakened = options;
      weakened.weakening = &need.weakening;
      const bool fails = run_trial(Choices(0), weakened).failure.has_value();
      EXPECT_EQ(need.verdict == Proof::Verdict::kViolated, fails)
          << need.weakening.site.text() << " in\n"
          << text;
      violated_count += fails ? 1 : 0;
    }
  }
  EXPECT_GT(violated_count, 0U);
}

// What it returns is right for some moment, so only the moments themselves can show it up.
TEST(Reduction, FindsAReadThatIsMerelyTooOld) {
  waitlab_subject subject = load_subject("");
  static const auto read_trace = subject.read_trace;
  subject.read_trace = [](void* shared, uint32_t slot, waitlab_cursor from,
                          waitlab_trace_read* out) {
    const waitlab_result result = read_trace(shared, slot, from, out);
    if (result == WAITLAB_OK && out->record_count == 1) out->record_count = out->next.position = 0;
    return result;
  };
  ModelHost host(subject);
  for (const char* text :
       {"process w\n wait IO:DataFileRead 1ms times 3\nprocess r\n read-trace w",
        "process r\n read-trace w\nprocess w\n wait IO:DataFileRead 1ms times 3"}) {
    const Scenario scenario = parse_scenario(text, "");
    const Proof proof = prove({}, {.host = &host, .scenario = &scenario});
    ASSERT_TRUE(proof.failure) << text;
    EXPECT_EQ(proof.failure->violation.property, "records-conserved");
    EXPECT_TRUE(reproduce({.host = &host, .scenario = &proof.failure->scenario}, {}));
  }
}

Scenario corpus_proof(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(WAITLAB_CORPUS_DIR "/proofs/" + name + ".scn").rdbuf();
  return parse_scenario(text.str(), name);
}

TEST(Proofs, AreTheSameWithAnyJobs) {
  const Scenario scenario = corpus_proof("totals-reset");
  const Proof alone = prove({}, {.host = &model_host(), .scenario = &scenario});
  const Proof shared = prove({.job_count = 3}, {.host = &model_host(), .scenario = &scenario});
  EXPECT_EQ(alone.verdict, Proof::Verdict::kProved);
  EXPECT_EQ(std::tie(shared.execution_count, shared.schedule_count, shared.order_count),
            std::tie(alone.execution_count, alone.schedule_count, alone.order_count));
}

// The place of the first line of a header of the recorder that has this text.
Weakening weakening_at(const char* file, const std::string& text, Operation::Kind kind,
                       Order from) {
  std::ifstream source(std::string(WAITLAB_CORPUS_DIR "/../") + file);
  int number = 1;
  for (std::string line; std::getline(source, line) && line.find(text) == std::string::npos;)
    ++number;
  EXPECT_TRUE(source) << file << " no longer has " << text;
  return {{file, number}, kind, from, Order::kRelaxed};
}

TEST(Proofs, EachRefutesTheLossOfAnOrder) {
  using enum Operation::Kind;
  const std::pair<const char*, Weakening> mutants[] = {
      {"ring", weakening_at("hooks/record/ring.h", "platform::fence(", kFence, Order::kRelease)},
      {"ring-two-readers",
       weakening_at("hooks/record/ring.cc", "platform::fence(", kFence, Order::kAcquire)},
      {"ring-markers",
       weakening_at("hooks/record/ring.h", "head_.store(", kStore, Order::kRelease)},
      {"totals-reset",
       weakening_at("hooks/record/sequence_lock.h", "return count_.load(", kLoad, Order::kAcquire)},
      {"statistics-reset", weakening_at("hooks/record/statistics.cc", "row_count_.store(lookup",
                                        kStore, Order::kRelease)},
      {"statistics-reuse",
       weakening_at("hooks/record/statistics.cc", "fetch_add(1, std::memory_order_release", kAdd,
                    Order::kRelease)},
      {"totals",
       weakening_at("hooks/record/sequence_lock.h", "platform::fence(", kFence, Order::kRelease)},
      {"signals", weakening_at("hooks/record/wait_point.h", "// A handler sees", kSignalFence,
                               Order::kRelaxed)},
      {"signals",
       weakening_at("hooks/record/wait_point.h", "// and sees", kSignalFence, Order::kRelaxed)}};
  for (const auto& [name, weakening] : mutants) {
    const Scenario scenario = corpus_proof(name);
    EXPECT_EQ(
        prove({}, {.host = &model_host(), .scenario = &scenario, .weakening = &weakening}).verdict,
        Proof::Verdict::kViolated)
        << name << " without " << weakening.site.text();
  }
}

TEST(Proofs, RefuteAFlushThatGivesUpItsSamplesAndAHookThatForgetsErrno) {
  static const waitlab_subject sound = load_subject("");
  waitlab_subject careless = sound;
  careless.flush_io = [](void* process, bool force) {
    const waitlab_io_flush outcome = sound.flush_io(process, force);
    return outcome == WAITLAB_IO_REFUSED ? WAITLAB_IO_FLUSHED : outcome;
  };
  careless.end_wait = [](void* process) {
    sound.end_wait(process);
    waitlab_signal_fence();
  };
  ModelHost host(careless);
  for (const auto& [name, property] :
       {std::pair("io-flush", "samples-conserved"), {"signals", "errno-preserved"}}) {
    const Scenario scenario = corpus_proof(name);
    const auto counts = [wanted = property](const std::string& it) { return it == wanted; };
    EXPECT_TRUE(prove({}, {.host = &host, .scenario = &scenario, .counts = counts}).failure)
        << name;
  }
}

// ---- The extension's timer, which is no part of a subject ----

// One wait of two blocking calls, and a signal handler that makes a third.
class TimedProcess final : public Caller {
 public:
  // Returns how many waits were counted.
  uint64_t run() {
    record::Collector* collector = record::Collector::create({1, 4, 1, 2, 0});
    const waitlab_server_state server{};
    record::Recorder& recorder =
        *new (&state_.recorder) record::Recorder(*collector, {0, {1, 1}, 1, &wait_word_, &server});
    recorder.set_level(WAITLAB_TRACE);
    recorder.safe_point();
    *state_.timer.server_word() = 0x0A000001;
    Engine::instance().set_observer(this);
    for (int call = 0; call < 2; ++call) make_call();
    Engine::instance().set_observer(nullptr);
    recorder.flush();
    std::array<waitlab_record, 5> records{};
    waitlab_trace_read read = {records.data(), records.size()};
    collector->slot(0).ring.read({}, read);
    return read.record_count;
  }

 private:
  struct State {
    State() {}   // NOLINT(modernize-use-equals-default): the union has no default.
    ~State() {}  // NOLINT(modernize-use-equals-default)
    record::CallTimer timer;
    union {
      record::Recorder recorder;
    };
  };

  void make_call() {
    if (!state_.timer.should_time()) return;
    if (!is_in_handler_) stores_.begin_call(), stores_.pass_barrier();
    state_.timer.before_call(state_.recorder);
    state_.timer.after_call(state_.recorder);
    offer_signal(PrivateStores::Move::kHoist);
  }

  void offer_signal(PrivateStores::Move move) {
    if (is_in_handler_ || !stores_.can_move(move) || !Engine::instance().strikes({}, 0)) return;
    is_in_handler_ = true;
    stores_.hold_back(move);
    make_call();
    stores_.let_go();
    is_in_handler_ = false;
  }

  void before_step(const Operation& operation) override {
    offer_signal(PrivateStores::Move::kSink);
    if (!is_in_handler_ && is_compiler_barrier(operation)) stores_.pass_barrier();
  }
  int64_t read_clock(const Operation& /*operation*/) override { return ++now_ns_; }
  bool may_allocate(const Operation& /*operation*/) override { return true; }
  void leave_fast_path(std::string_view /*what*/, Site /*site*/) override {}
  [[nodiscard]] bool is_in_hook() const override { return true; }
  [[nodiscard]] bool times_lock_waits() const override { return false; }
  void wait_for_lock(uint32_t /*id*/) override {}
  void subject_raised(const char* /*message*/, Site /*site*/) override {}

  State state_;
  PrivateStores stores_{std::as_writable_bytes(std::span(&state_, 1))};
  volatile uint32_t wait_word_ = 0;
  int64_t now_ns_ = 0;
  bool is_in_handler_ = false;
};

std::set<uint64_t> wait_counts_with(const Weakening* weakening) {
  std::set<uint64_t> counts;
  const auto run = [&](Strategy& strategy) {
    run_threads(strategy, 1, true, [&](ThreadId, uint64_t*) {
      open_seam({.weakening = weakening});
      counts.insert(TimedProcess().run());
    });
  };
  enumerate(1, run, [](auto&) {});
  return counts;
}

TEST(CallTimer, NeedsBothItsSignalFencesToKeepAWaitWhole) {
  EXPECT_EQ(wait_counts_with(nullptr), std::set<uint64_t>{1});
  for (const char* fence : {"sees the flag before", "sees the flag until"}) {
    const Weakening weakening = weakening_at("hooks/record/call_timer.h", fence,
                                             Operation::Kind::kSignalFence, Order::kRelaxed);
    EXPECT_NE(wait_counts_with(&weakening), std::set<uint64_t>{1}) << fence;
  }
}

}  // namespace
}  // namespace waitlab::sim
