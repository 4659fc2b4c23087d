// The timed pair's contract, case by case: what hooks see, and what is recorded.
#include <gtest/gtest.h>

#include <csetjmp>
#include <functional>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

using Events = std::vector<uint32_t>;
using Log = std::vector<std::string>;

// Chains as PostgreSQL's hooks do, and notes each call.
struct Spy {
  Spy(NativeProcess& process, std::string spy_name, Log& spy_log)
      : name(std::move(spy_name)), log(spy_log) {
    previous = process.recorder.wait_point().exchange_hooks({begin, end, this});
  }

  static void begin(void* context, uint32_t event) {
    Spy& self = *static_cast<Spy*>(context);
    if (self.previous.begin != nullptr) self.previous.begin(self.previous.context, event);
    self.log.push_back(self.name + " begin " + std::to_string(event));
    if (self.in_begin) self.in_begin();
  }
  static void end(void* context, uint32_t event) {
    Spy& self = *static_cast<Spy*>(context);
    self.log.push_back(self.name + " end " + std::to_string(event));
    errno = EBADF;
    if (self.previous.end != nullptr) self.previous.end(self.previous.context, event);
  }

  std::string name;
  Log& log;
  waitlab_hooks previous{};
  std::function<void()> in_begin;
};

class HookContract : public testing::Test {
 protected:
  Events recorded() {
    process_.recorder.flush();
    Events events;
    for (const waitlab_record& record : TraceCopy(collector_->slot(0).ring).records)
      events.push_back(record.detail);
    return events;
  }

  CollectorPointer collector_ = make_collector();
  NativeProcess process_{*collector_, WAITLAB_TRACE};
  Log log_;
};

TEST_F(HookContract, PublishesTheEventWhileWaiting) {
  process_.start(7);
  EXPECT_EQ(process_.wait_word, 7U);
  process_.end();
  EXPECT_EQ(process_.wait_word, 0U);
}

TEST_F(HookContract, InstallsNoHookUntilCaptureLeavesOff) {
  NativeProcess idle(*collector_, WAITLAB_OFF, 1);
  EXPECT_FALSE(idle.recorder.hooks_installed());
  idle.recorder.set_level(WAITLAB_STATS);
  idle.recorder.set_level(WAITLAB_OFF);
  EXPECT_TRUE(idle.recorder.hooks_installed());
}

TEST_F(HookContract, ChainsInNestedOrder) {
  const Spy first(process_, "A", log_);
  const Spy second(process_, "B", log_);
  process_.wait(7);
  EXPECT_EQ(log_, (Log{"A begin 7", "B begin 7", "B end 7", "A end 7"}));
  EXPECT_EQ(recorded(), Events{7});
}

TEST_F(HookContract, PreservesErrno) {
  Spy spy(process_, "A", log_);
  spy.in_begin = [] { errno = ENOENT; };
  errno = EDOM;
  process_.start(7);
  EXPECT_EQ(errno, EDOM);
  errno = EINTR;
  process_.end();
  EXPECT_EQ(errno, EINTR);
}

TEST_F(HookContract, RecordsNothingForAnEndWithoutAStart) {
  const Spy spy(process_, "A", log_);
  process_.end();
  EXPECT_EQ(log_, Log{"A end 0"});
  EXPECT_EQ(recorded(), Events{});
}

TEST_F(HookContract, RecordsOnlyTheLaterOfTwoStarts) {
  const Spy spy(process_, "A", log_);
  process_.start(7);
  process_.wait(8);
  process_.end();
  EXPECT_EQ(log_, (Log{"A begin 7", "A begin 8", "A end 8", "A end 0"}));
  EXPECT_EQ(recorded(), Events{8});
}

TEST_F(HookContract, DoesNotTimeAWaitInsideAHook) {
  Spy spy(process_, "A", log_);
  spy.in_begin = [&] { process_.wait(8); };
  process_.wait(7);
  EXPECT_EQ(log_, (Log{"A begin 7", "A end 0"}));
  EXPECT_EQ(recorded(), Events{7});
}

TEST_F(HookContract, RecordsAgainAfterAnErrorJumpsOutOfAHook) {
  static sigjmp_buf handler;
  Spy spy(process_, "A", log_);
  spy.in_begin = [] { siglongjmp(handler, 1); };
  if (sigsetjmp(handler, 0) == 0) process_.start(7);
  spy.in_begin = nullptr;
  process_.recorder.wait_point().recover();
  process_.end();
  process_.wait(8);
  EXPECT_EQ(recorded(), (Events{7, 8}));
}

TEST_F(HookContract, DoesNotJoinTheStartOfOneWaitToTheEndOfAnother) {
  WaitPoint& point = process_.recorder.wait_point();
  process_.start(7);
  const waitlab_hooks hooks = point.exchange_hooks({});
  process_.end();
  process_.start(7);
  point.exchange_hooks(hooks);
  process_.end();
  EXPECT_EQ(recorded(), Events{});
}

TEST_F(HookContract, DropsTheWaitInFlightWhenTheLevelIsAssigned) {
  process_.start(7);
  process_.recorder.set_level(WAITLAB_TRACE);
  process_.end();
  EXPECT_EQ(recorded(), Events{});
}

TEST_F(HookContract, CountsAWaitAtTheNextOneAndNotAtItsEnd) {
  process_.wait(kReadEvent);
  EXPECT_TRUE(TraceCopy(collector_->slot(0).ring).records.empty());
  process_.start(kLockEvent);
  EXPECT_EQ(TraceCopy(collector_->slot(0).ring).records.size(), 1U);
}

TEST_F(HookContract, StampsAWaitWithItsEnd) {
  platform::calibrate_clock();
  const int64_t before_ns = platform::now_ns();
  process_.start(kReadEvent);
  const int64_t during_ns = platform::now_ns();
  process_.end();
  process_.recorder.flush();
  const waitlab_record wait = TraceCopy(collector_->slot(0).ring).records.at(0);
  EXPECT_GE(wait.timestamp_ns, during_ns);
  EXPECT_GE(wait.timestamp_ns - wait.value, before_ns);
  EXPECT_LE(wait.timestamp_ns - wait.value, during_ns);
}

}  // namespace
}  // namespace waitlab::record
