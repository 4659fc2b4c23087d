// A pretend server announces waits and makes calls in them, on a clock that the test moves. What it
// did is the truth: each wait with a call is one record, from its first call to the end of its
// last.
#include "hooks/record/call_timer.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>
#include <vector>

namespace waitlab::platform {

// These take the place of native/clock.cc's and a host's.
int64_t test_clock_ns = 0;
int64_t system_now_ns() { return test_clock_ns; }
void* allocate(size_t size) { return std::calloc(1, size); }
void deallocate(void* memory, size_t /*size*/) { std::free(memory); }
void lock(LockId /*id*/, LockMode /*mode*/) {}
bool try_lock(LockId /*id*/) { return true; }
void unlock(LockId /*id*/) {}

}  // namespace waitlab::platform

namespace waitlab::record {
namespace {

using platform::test_clock_ns;

struct TimedWait {
  uint32_t event;
  int64_t start_ns;
  int64_t end_ns;

  bool operator==(const TimedWait&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const TimedWait& it) {
    return out << it.event << '@' << it.start_ns << '-' << it.end_ns;
  }
};

class PretendServer {
 public:
  PretendServer() {
    recorder.set_level(WAITLAB_TRACE);
    recorder.safe_point();
  }
  ~PretendServer() { Collector::destroy(collector_); }

  void announce(uint32_t event) { *timer.server_word() = event; }

  template <typename During>
  void call(During during) {
    if (!timer.should_time()) return during();
    timer.before_call(recorder);
    during();
    timer.after_call(recorder);
  }

  std::vector<TimedWait> recorded() {
    recorder.flush();
    std::vector<waitlab_record> records(kCapacity);
    waitlab_trace_read read = {records.data(), records.size()};
    collector_->slot(0).ring.read({}, read);
    records.resize(read.record_count);
    std::vector<TimedWait> waits;
    waits.reserve(records.size());
    for (const waitlab_record& it : records) {
      waits.push_back({it.detail, it.timestamp_ns - it.value, it.timestamp_ns});
    }
    return waits;
  }

 private:
  static constexpr uint32_t kCapacity = 256;

  Collector* collector_ = Collector::create({1, kCapacity, 16, 2});
  waitlab_server_state state_{};

 public:
  uint32_t published = 0;
  Recorder recorder{*collector_, {0, {1, 1}, 1, &published, &state_}};
  CallTimer timer;
};

constexpr uint32_t kSomeEvent = 0x0A000001;

RC_GTEST_PROP(CallTimer, RecordsEachWaitOnceHoweverManyCallsItMakes, ()) {
  PretendServer server;
  std::vector<TimedWait> truth;
  for (int waits = *rc::gen::inRange(0, 30); waits > 0; --waits) {
    // Few events, so that one often follows itself, at times with no end in between.
    const uint32_t event = kSomeEvent + *rc::gen::inRange(0U, 2U);
    server.announce(event);
    const int call_count = *rc::gen::inRange(0, 4);
    for (int call = 0; call < call_count; ++call) {
      test_clock_ns += *rc::gen::inRange(0, 100);
      if (call == 0) truth.push_back({event, test_clock_ns});
      server.call([&] {
        RC_ASSERT(server.published == event);
        // A signal handler makes a call of its own.
        if (*rc::gen::arbitrary<bool>()) server.call([] { ++test_clock_ns; });
        RC_ASSERT(server.published == event);
        test_clock_ns += *rc::gen::inRange(0, 100);
        errno = EINTR;
      });
      RC_ASSERT(errno == EINTR);
      RC_ASSERT(server.published == 0U);
      truth.back().end_ns = test_clock_ns;
    }
    if (*rc::gen::arbitrary<bool>()) {
      server.announce(0);
      server.call([] { ++test_clock_ns; });
    }
  }
  RC_ASSERT(server.recorded() == truth);
}

TEST(CallTimer, AWaitThatWasCountedMeanwhileGoesOnAsANewOne) {
  PretendServer server;
  test_clock_ns = 0;
  server.announce(kSomeEvent);
  server.call([] { test_clock_ns += 5; });
  server.recorder.flush();
  server.call([] { test_clock_ns += 7; });
  EXPECT_EQ(server.recorded(), (std::vector<TimedWait>{{kSomeEvent, 0, 5}, {kSomeEvent, 5, 12}}));
}

TEST(CallTimer, AHandlerThatEndsTheWaitLeavesNoEventBehind) {
  PretendServer server;
  server.announce(kSomeEvent);
  server.call([&] { server.announce(0); });
  EXPECT_FALSE(server.timer.should_time());
}

TEST(CallTimer, TimesAgainAfterAJumpOutOfACall) {
  PretendServer server;
  test_clock_ns = 0;
  server.announce(kSomeEvent);
  server.timer.before_call(server.recorder);
  server.timer.recover();
  server.announce(kSomeEvent + 1);
  server.call([] { test_clock_ns += 3; });
  EXPECT_EQ(server.recorded(), (std::vector<TimedWait>{{kSomeEvent + 1, 0, 3}}));
}

}  // namespace
}  // namespace waitlab::record
