// Scopes and links for the signals that only utility workers, cursors and FATAL errors give.
#include <gtest/gtest.h>

#include "properties/native/native_process.h"

namespace waitlab::record {
namespace {

class Scopes : public testing::Test {
 protected:
  Scopes() {
    backend_.state.serving = true;
    reply('Z');
  }

  void reply(char type, int64_t query_id = 0) {
    backend_.recorder.observe({.kind = WAITLAB_REPLY, .reply = type, .query_id = query_id});
  }
  void begin_message(int64_t portal_created, bool is_visible) {
    backend_.state.query_string = 1;
    backend_.state.statement_start = 100;
    backend_.state.portal = 1;
    backend_.state.portal_created = portal_created;
    backend_.state.portal_visible = is_visible;
  }
  void enter(waitlab_frame frame) {
    backend_.recorder.observe({.kind = WAITLAB_ENTER, .frame = frame, .query_id = 42});
  }
  std::vector<waitlab_record> records(uint32_t slot = 0) {
    return TraceCopy(collector_->slot(slot).ring).records;
  }

  CollectorPointer collector_ = make_collector();
  NativeProcess backend_{*collector_, WAITLAB_TRACE};
};

TEST_F(Scopes, AUtilityWorkerServesTheRunningCommand) {
  begin_message(100, false);
  enter(WAITLAB_UTILITY);
  backend_.recorder.observe({.kind = WAITLAB_WORKERS_AHEAD});
  NativeProcess worker(*collector_, WAITLAB_TRACE, 1, {101, 1});
  worker.state.leader_pid = 100;
  worker.recorder.observe({.kind = WAITLAB_WORKER_BEGAN});
  // An index expression may run SQL of its own.
  worker.recorder.observe({.kind = WAITLAB_ENTER, .frame = WAITLAB_EXECUTOR_START});
  worker.wait(kReadEvent);
  worker.recorder.flush();

  ASSERT_EQ(records(1).size(), 3U);
  EXPECT_EQ(RecordKind{records(1)[0].kind}, RecordKind::kWorkerStart);
  EXPECT_EQ(records(1)[0].value, records().back().link);
  EXPECT_EQ(Scope{records(1)[2].scope}, Scope::kWorker);
}

TEST_F(Scopes, AnExecuteOfACursorIsAnExecution) {
  begin_message(50, true);
  backend_.wait(kReadEvent);
  reply('C');
  ASSERT_EQ(records().size(), 3U);
  EXPECT_EQ(RecordKind{records()[0].kind}, RecordKind::kCursorStart);
  for (const waitlab_record& record : records()) {
    EXPECT_EQ(Scope{record.scope}, Scope::kExecute);
    EXPECT_EQ(record.link, 0);
  }
}

TEST_F(Scopes, AFatalErrorFailsTheExecutionThatItInterrupts) {
  begin_message(100, false);
  enter(WAITLAB_EXECUTOR_START);
  reply('E');
  EXPECT_EQ(RecordKind{records().back().kind}, RecordKind::kErrorResponse);
  EXPECT_EQ(Scope{records().back().scope}, Scope::kExecute);
  EXPECT_EQ(records().back().value, 42);
}

TEST_F(Scopes, AFailedBindNamesItsStatement) {
  begin_message(100, true);
  reply('E', 7);
  EXPECT_EQ(Scope{records().back().scope}, Scope::kMessage);
  EXPECT_EQ(records().back().value, 7);
}

TEST_F(Scopes, ARingThatIsLeftStaysReadable) {
  backend_.wait(kReadEvent);
  backend_.recorder.leave_ring();
  backend_.recorder.set_level(WAITLAB_OFF);
  EXPECT_EQ(records().size(), 1U);
  EXPECT_EQ(collector_->sweep_orphans(), 1U);
}

}  // namespace
}  // namespace waitlab::record
