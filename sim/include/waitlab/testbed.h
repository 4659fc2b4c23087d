// waitlab as a library: run scenarios, and hold them to properties of your own. docs/library.md is
// the guide, and <waitlab/testbed_gtest.h> has generators and matchers.
//
// Bad input, such as a scenario that does not parse, throws std::runtime_error. Nothing here may be
// used from two threads.
#pragma once

#include <waitlab/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace waitlab::testbed {

// ---- What happened ----

// A wait as it truly was, whatever the subject made of it.
struct Wait {
  std::string process;  // Its name in the scenario. Empty in a real server.
  int32_t pid = 0;      // Only in a real server.
  std::string event;    // Such as "IO:DataFileRead".
  int64_t end_ns = 0;
  int64_t duration_ns = 0;
  std::string owner;  // The statement or message that caused it, as `waitlab run` names that.
  bool may_be_lost = false;  // For one of the reasons in docs/properties.md.
};

// One call that read a process's ring or its statistics.
struct Read {
  enum class Kind : uint8_t { kTrace, kStatistics };

  Kind kind = Kind::kTrace;
  std::string reader;  // Empty for the test-bed's own, once everything is at rest.
  std::string process;
  waitlab_result result = WAITLAB_OK;
  bool saw_stale = false;  // Any of its loads returned an older value than the newest.
  std::vector<waitlab_record> records;
  uint64_t lost_count = 0;
  std::vector<waitlab_event_statistics> rows;
};

// What a real server said to a query. A null is an empty string.
struct Answer {
  std::string client;  // Empty for a check.
  std::string sql;
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
  std::string sqlstate;  // Empty unless it failed.
};

struct Fault {
  std::string process;
  std::string name;
};

// A workload's comes in several pieces, and a property is asked about each.
struct History {
  std::vector<Wait>
      waits;  // Each process's are in order. Those made with capture off are left out.
  std::vector<Read> reads;
  std::vector<Answer> answers;
  std::vector<Fault> faults;
};

// ---- Properties ----

struct Verdict {
  enum class Outcome : uint8_t { kHeld, kViolated, kUnchecked };

  static Verdict held() { return {Outcome::kHeld, ""}; }
  static Verdict violated(std::string how) { return {Outcome::kViolated, std::move(how)}; }
  static Verdict unchecked(std::string why) { return {Outcome::kUnchecked, std::move(why)}; }

  Outcome outcome = Outcome::kUnchecked;
  std::string reason;
};

// It counts the changes to the structs above, after which a library must be built again.
inline constexpr int kLayoutVersion = 1;
extern "C" bool waitlab_add_property(int layout_version, const char* name,
                                     Verdict (*check)(const History&));

// At namespace scope, followed by a body that is given `history` and returns a Verdict. The
// property's name is `name` with a hyphen for each underscore. Every run then checks it.
#define WAITLAB_PROPERTY(name)                                                                 \
  static ::waitlab::testbed::Verdict waitlab_check_##name(const ::waitlab::testbed::History&); \
  [[maybe_unused]] static const bool waitlab_added_##name =                                    \
      ::waitlab::testbed::waitlab_add_property(::waitlab::testbed::kLayoutVersion, #name,      \
                                               waitlab_check_##name);                          \
  static ::waitlab::testbed::Verdict waitlab_check_##name(                                     \
      const ::waitlab::testbed::History& history)

// ---- Runs ----

// In the language of docs/scenarios.md, with its schedule if it has one.
struct Scenario {
  std::string text;
};

struct Run {
  struct Finding {
    std::string property;
    Verdict verdict;
  };

  Scenario scenario;
  History history;
  std::vector<Finding> findings;  // One for each property, waitlab's and yours.
};

// What plays scenarios. Copies are of the same host.
class Host {
 public:
  // The simulated server, with the subject in this library. For an empty path, that is the one that
  // the program defines, or else waitlab's own recorder. A crash of the subject is the program's.
  static Host model(const std::string& subject_library = "");
  // A real server, with the extension in this folder.
  static Host live(const std::string& extension_folder, const std::string& pg_config = "") {
    return live(extension_folder, pg_config, kProgram);
  }

  // Any but a workload.
  [[nodiscard]] Run run(const Scenario& scenario) const;

  // One with no schedule. `focus` is a word that `waitlab explore --focus` takes.
  [[nodiscard]] Scenario generate(uint64_t seed, const std::string& focus = "run") const;
  // The same scenario, with a new schedule of preemptions, stale loads and faults.
  [[nodiscard]] Scenario schedule(const Scenario& scenario, uint64_t seed) const;

 private:
  struct State;

#ifdef WAITLAB_PROGRAM
  static constexpr const char* kProgram = WAITLAB_PROGRAM;  // The server's modules lie near it.
#else
  static constexpr const char* kProgram = "";
#endif

  static Host live(const std::string& extension_folder, const std::string& pg_config,
                   const char* program);

  std::shared_ptr<State> state_;
};

// What a shrinker may try next, boldest first: less of the schedule, or less of the scenario.
std::vector<Scenario> simpler_schedules(const Scenario& scenario);
std::vector<Scenario> simpler_scenarios(const Scenario& scenario);

// The body of a fuzz target over the model. It aborts if a property is violated.
void fuzz(const uint8_t* data, size_t size);

}  // namespace waitlab::testbed
