#include "sim/live/sql_script.h"

#include "sim/live/rig.h"
#include "sim/scenario/client_lines.h"

namespace waitlab::sim::live {
namespace {

std::string prepared_messages(const std::string& sql) {
  return WireMessage('P').text("").text(sql).int16(0).encoded() +
         WireMessage('B').text("").text("").int16(0).int16(0).int16(0).encoded() +
         WireMessage('E').text("").int32(0).encoded();
}

bool is_for_sql(const ClientStep& step) {
  return is<client::Sql, client::Prepared, client::HangUp, client::Reconnect, client::Pause,
            client::Observe, client::Loop, client::End, client::Series, message::Sync,
            message::Flush>(step);
}

class SqlClient {
 public:
  SqlClient(AnnotatedScript& script, uint32_t client, Choices& choices)
      : script_(script), client_(client), choices_(choices) {}

  void follow(const ClientStep& step) {
    if (const auto* it = as<client::Prepared>(step)) {
      pipeline_ += prepared_messages(it->text);
      needs_sync_ = true;
      return;
    }
    if (is<message::Flush>(step)) pipeline_ += WireMessage('H').encoded();
    // After an error the server would discard a query, and never answer it.
    if (is<message::Sync>(step) || (needs_sync_ && is<client::Sql>(step))) sync();
    send_pipeline();
    if (const auto* it = as<client::Sql>(step))
      script_.ask(client_, {Answer::Role::kStep, it->text});
    if (const auto* it = as<client::Pause>(step)) {
      script_.add(client_, {CueKind::kPause, "", draw(it->duration)});
    }
    if (is<client::HangUp>(step)) script_.add(client_, {CueKind::kHangUp});
    if (is<client::Reconnect>(step)) {
      script_.add(client_, {CueKind::kConnect, start_up_message(application_name(client_), "")});
    }
    if (is<client::HangUp, client::Reconnect>(step)) needs_sync_ = false;
  }

  void finish(bool probes) {
    if (probes && needs_sync_) sync();
    send_pipeline();
    if (!probes) return;
    script_.add(client_, {CueKind::kCalm});
    script_.add(client_, {CueKind::kSend, query_message("ROLLBACK")});
    script_.ask(client_, {Answer::Role::kProbe, "SELECT 1"});
  }

 private:
  void sync() {
    pipeline_ += WireMessage('S').encoded();
    needs_sync_ = false;
  }
  void send_pipeline() {
    if (!pipeline_.empty()) script_.add(client_, {CueKind::kSend, std::exchange(pipeline_, "")});
  }
  int64_t draw(Duration duration) {
    constexpr uint32_t kParts = 1024;
    if (duration == Duration::of(duration.min_ns)) return duration.min_ns;
    const int64_t spread_ns = duration.max_ns - duration.min_ns + 2 * duration.tail_ns;
    return duration.min_ns + spread_ns * choices_.below(kParts + 1) / kParts;
  }

  AnnotatedScript& script_;
  uint32_t client_;
  Choices& choices_;
  std::string pipeline_;
  bool needs_sync_ = false;
};

}  // namespace

void AnnotatedScript::ask(uint32_t session, Question question) {
  Cue cue = {CueKind::kSend, query_message(question.sql)};
  add(session, std::move(cue), std::move(question));
}

void AnnotatedScript::add_checks(const std::vector<std::string>& checks) {
  if (!checks.empty()) add(kChecker, {CueKind::kAwaitOthers});
  for (const std::string& sql : checks) ask(kChecker, {Answer::Role::kCheck, sql});
}

bool needs_staging(const Scenario& scenario) {
  return !std::ranges::all_of(scenario.actors, [](const Actor& actor) {
    return std::ranges::all_of(actor.client_steps, is_for_sql);
  });
}

AnnotatedScript sql_script(const Scenario& scenario, uint64_t seed) {
  AnnotatedScript script;
  Choices choices(seed);
  for (uint32_t index = 0; index < scenario.actors.size(); ++index) {
    SqlClient client(script, index, choices);
    for (const ClientStep& step : spelt_out(scenario.actors[index])) client.follow(step);
    client.finish(/*probes=*/scenario.settings.faults != 0);
  }
  script.add_checks(scenario.checks);
  return script;
}

}  // namespace waitlab::sim::live
