// The nine markers, in the cases that a simulated client cannot bring about.
#include <gtest/gtest.h>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

using Written = std::vector<std::pair<int, uint32_t>>;  // Kind and depth.

class Markers : public testing::Test {
 protected:
  void signal(waitlab_signal_kind kind, waitlab_frame frame = WAITLAB_UTILITY) {
    process_.recorder.observe({.kind = kind, .frame = frame, .query_id = 42});
  }
  void trace() {
    process_.recorder.set_level(WAITLAB_TRACE);
    process_.recorder.safe_point();
  }
  Written written() {
    Written markers;
    for (const waitlab_record& record : TraceCopy(collector_->slot(0).ring).records) {
      if (record.kind != WAITLAB_WAIT) markers.emplace_back(record.kind, record.detail);
    }
    return markers;
  }

  CollectorPointer collector_ = make_collector();
  NativeProcess process_{*collector_, WAITLAB_OFF};
};

TEST_F(Markers, TheSetThatEnablesTracingWritesItsEnd) {
  signal(WAITLAB_ENTER);
  trace();
  signal(WAITLAB_LEAVE);
  signal(WAITLAB_COMMITTED);
  EXPECT_EQ(written(), (Written{{WAITLAB_UTILITY_END, 0}, {WAITLAB_TXN_COMMIT, 0}}));
}

TEST_F(Markers, AFailedUtilityEndsOnlyIfItsStartWasTraced) {
  signal(WAITLAB_ENTER);
  trace();
  signal(WAITLAB_ENTER);
  signal(WAITLAB_UNWIND);
  signal(WAITLAB_UNWIND);
  EXPECT_EQ(written(), (Written{{WAITLAB_UTILITY_START, 0}, {WAITLAB_UTILITY_END, 0}}));
}

TEST_F(Markers, DepthIsKeptWhileCaptureIsOff) {
  signal(WAITLAB_ENTER, WAITLAB_EXECUTOR_RUN);
  trace();
  signal(WAITLAB_ANALYZED);
  EXPECT_EQ(written(), (Written{{WAITLAB_QUERY_START, 1}}));
}

TEST_F(Markers, AnAbortAtExitHasDepthZeroInsideAUtility) {
  trace();
  signal(WAITLAB_ENTER);
  signal(WAITLAB_PREPARED);
  process_.state.exiting = true;
  signal(WAITLAB_ABORTED);
  EXPECT_EQ(written(),
            (Written{{WAITLAB_UTILITY_START, 0}, {WAITLAB_TXN_COMMIT, 1}, {WAITLAB_TXN_ABORT, 0}}));
}

TEST_F(Markers, ANewRingWritesNoIdleUntilAStatementHasEnded) {
  signal(WAITLAB_COMMITTED);
  trace();
  process_.wait(WAITLAB_CLIENT_READ);
  EXPECT_EQ(written(), Written{});
}

TEST_F(Markers, ASecondBindInTheSameMicrosecondIsNotTakenForTheFirstPortalsExecute) {
  trace();
  process_.recorder.observe({.kind = WAITLAB_REPLY, .reply = 'Z'});
  for (const uintptr_t portal : {0x100, 0x200}) {
    process_.state = {.serving = true,
                      .portal_visible = true,
                      .transaction = WAITLAB_LIVE_TRANSACTION,
                      .query_string = 0x300,
                      .statement_start = 7,
                      .portal = portal,
                      .portal_created = 7};
    signal(WAITLAB_ENTER, WAITLAB_EXECUTOR_START);
    signal(WAITLAB_LEAVE, WAITLAB_EXECUTOR_START);
    process_.state.portal = 0;
    process_.recorder.observe({.kind = WAITLAB_REPLY, .reply = '2'});
  }
  std::vector<Scope> scopes;
  for (const waitlab_record& record : TraceCopy(collector_->slot(0).ring).records) {
    scopes.push_back(static_cast<Scope>(record.scope));
  }
  EXPECT_EQ(scopes, (std::vector{Scope::kParse, Scope::kPlan, Scope::kUnknown, Scope::kUnknown}));
}

TEST_F(Markers, AFailedBlockIsIdleAndOnlyOnce) {
  trace();
  signal(WAITLAB_ABORTED);
  process_.state.transaction = WAITLAB_FAILED_TRANSACTION;
  process_.wait(WAITLAB_CLIENT_READ);
  process_.wait(WAITLAB_CLIENT_READ);
  EXPECT_EQ(written(), (Written{{WAITLAB_TXN_ABORT, 0}, {WAITLAB_IDLE, 0}}));
}

}  // namespace
}  // namespace waitlab::record
