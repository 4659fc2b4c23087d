#include "sim/live/rig.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <sys/mman.h>

#include "hooks/trace/input_error.h"

namespace waitlab::sim::live {
namespace {

// The server is ready long before this, which takes no real time.
constexpr int64_t kStartUpNs = 2'000'000'000;
// By then the idle backends have reported their statistics, and have no timer left.
constexpr int64_t kSettlingNs = 22'000'000'000;

// Fills each backend's caches with what most runs need, since a run that has to is much slower.
// It changes no table.
constexpr std::array kWarmUp = {
    "SELECT count(*), max(pid) FROM pg_stat_activity WHERE application_name = '' OR pid <> 0",
    // Enough waits to fill a small ring, so that a run's first record already overwrites another.
    "SELECT pg_sleep(0.001 * (1 + g % 3)), g > 0, g::text FROM generate_series(1, 260) g ORDER BY "
    "3",
    "EXPLAIN ANALYZE SELECT count(*), 1 / 1 FROM generate_series(1, 2) a JOIN generate_series(1, "
    "2) b "
    "ON a = b WHERE a >= 0 AND b IN (1, 2) AND pg_advisory_xact_lock(0) IS NOT NULL",
    R"(DO $$ DECLARE name text; BEGIN
         FOR name IN SELECT oid::regclass FROM pg_class
                     WHERE relkind IN ('r', 'v') AND relnamespace = 'public'::regnamespace LIMIT 32
         LOOP EXECUTE 'EXPLAIN SELECT * FROM ' || name; END LOOP;
         PERFORM to_regproc(quote_ident(proname)), pg_get_function_result(oid) FROM pg_proc
           WHERE pronamespace = 'public'::regnamespace LIMIT 64;
       END $$)"};

std::string log_of(const Playback& playback) {
  std::string log;
  for (const LoggedEntry& entry : playback.entries) {
    if (entry.kind == EntryKind::kLogged && !entry.text.starts_with("LOG:  starting") &&
        !entry.text.starts_with("LOG:  listening")) {
      log += entry.text;
    }
  }
  if (log.ends_with('\n')) log.pop_back();
  return log;
}

bool has_postmaster_exited(const Playback& playback) {
  return std::ranges::any_of(playback.entries, [](const LoggedEntry& it) {
    return it.kind == EntryKind::kExited && it.thread == kPostmasterThread;
  });
}

void throw_any_error(const std::vector<WireReply>& replies, const std::string& what) {
  for (const WireReply& reply : replies) {
    if (reply.type == 'E') throw InputError(what + ": " + reply.field('M'));
  }
}

}  // namespace

std::string application_name(uint32_t client) {
  return client == kChecker ? "checker" : absl::StrCat("client", client);
}

std::vector<WireReply> replies_of(const Playback& playback, uint32_t session) {
  ReplyReader reader;
  std::vector<WireReply> replies;
  for (const LoggedEntry& entry : playback.entries) {
    if (entry.kind != EntryKind::kReplied || entry.thread != session) continue;
    reader.add(entry.text);
    while (std::optional<WireReply> reply = reader.next()) replies.push_back(std::move(*reply));
  }
  return replies;
}

Rig::Rig(BuiltExtension extension, bool allows_debugger)
    : extension_(std::move(extension)), allows_debugger_(allows_debugger), cluster_(extension_) {
  void* memory = mmap(nullptr, sizeof(CodeCoverage), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw_system_error("cannot map shared memory");
  reached_.reset(static_cast<CodeCoverage*>(memory),
                 [](void* it) { munmap(it, sizeof(CodeCoverage)); });
}

void Rig::keep(const LoggedEntry& entry) {
  using enum EntryKind;
  if (std::optional<ServerWait> wait = waits_.follow(entry))
    earlier_waits_->push_back(std::move(*wait));
  const bool ends_wait =
      entry.kind == kExited || entry.kind == kWaitBegan || entry.kind == kWaitEnded;
  std::erase_if(prologue_, [&](const LoggedEntry& it) {
    return it.thread == entry.thread &&
           ((ends_wait && it.kind == kWaitBegan) || (entry.kind == kExited && it.kind <= kNamed));
  });
  if (entry.kind <= kNamed || entry.kind == kWaitBegan || entry.kind >= kFinding) {
    prologue_.push_back({entry, prologue_texts_.emplace_back(entry.text)});
  }
}

bool Rig::play_before_snapshot(const Script& script) {
  Plan plain;
  // Setting up shared memory may take many steps.
  const Playback playback = server_->play(script, {.patience_steps = 200'000'000}, plain);
  if (has_postmaster_exited(playback) || (playback.entries.size() == 1 && !server_->can_play())) {
    throw InputError(
        absl::StrCat("the server did not start:\n", log_of(playback), server_->output()));
  }
  for (const LoggedEntry& entry : playback.entries) keep(entry);
  if (!server_->can_play()) return false;
  throw_any_error(replies_of(playback, kChecker), "the setup failed");
  return true;
}

void Rig::prepare(const Preparation& preparation) {
  gathered_count_ = 0;
  prepared_.reset();
  server_.reset();
  prologue_.clear();
  prologue_texts_.clear();
  waits_ = {};
  earlier_waits_ = std::make_shared<std::vector<ServerWait>>();
  user_ = getpid();

  for (const std::string& module : preparation.preloads) cluster_.provide_module(module);
  std::vector<std::string> preloads = preparation.preloads;
  preloads.insert(preloads.end(), extension_.preloads.begin(), extension_.preloads.end());
  std::vector<ServerSetting> settings = {
      {"shared_preload_libraries", absl::StrJoin(preloads, ",")}};
  settings.insert(settings.end(), preparation.settings.begin(), preparation.settings.end());
  cluster_.renew(settings);
  server_ = std::make_unique<Server>(cluster_, allows_debugger_);

  const auto connect = [](uint32_t session) {
    return Cue{CueKind::kConnect, start_up_message(application_name(session), "")};
  };
  Script setup;
  setup[kChecker] = {{CueKind::kPause, "", kStartUpNs},
                     connect(kChecker),
                     {CueKind::kSend, query_message(extension_.install_sql)}};
  for (const std::string& sql : preparation.setup) {
    setup[kChecker].push_back({CueKind::kSend, query_message(sql)});
  }
  // What the setup set for its own session must not reach the checks.
  setup[kChecker].push_back(connect(kChecker));
  Script warm_up;
  for (uint32_t session = 0; session < kSessionsMax; ++session) {
    if (session < preparation.connected_count) warm_up[session].push_back(connect(session));
    if (session >= preparation.connected_count && session != kChecker) continue;
    for (const char* sql : kWarmUp)
      warm_up[session].push_back({CueKind::kSend, query_message(sql)});
  }
  warm_up[kChecker].push_back({CueKind::kPause, "", kSettlingNs});
  is_ready_ = play_before_snapshot(setup) && play_before_snapshot(warm_up);
  if (is_ready_) server_->take_snapshot();
  prepared_ = preparation;
}

Playback Rig::play(const Preparation& preparation, const Script& script, const RunOptions& options,
                   Plan& plan) {
  if (user_ != getpid() || prepared_ != preparation || (is_ready_ && !server_->can_play())) {
    prepare(preparation);
  }
  Playback playback = is_ready_ ? server_->play(script, options, plan) : Playback{Ending::kStopped};
  gather_coverage();
  playback.entries.insert(playback.entries.begin(), prologue_.begin(), prologue_.end());
  return playback;
}

Rows Rig::query(const Preparation& preparation, const std::string& sql) {
  Script script;
  script[kChecker] = {{CueKind::kSend, query_message(sql)}};
  Plan plain;
  const std::vector<WireReply> replies = replies_of(play(preparation, script, {}, plain), kChecker);
  throw_any_error(replies, "the server refuses a query of waitlab's");
  Rows rows;
  for (const WireReply& reply : replies) {
    if (reply.type == 'D') rows.push_back(reply.row());
  }
  return rows;
}

// Any number of processes may do this at once, since each only ever stores true.
void Rig::gather_coverage() {
  const CodeCoverage& own = server_->coverage();
  if (std::exchange(gathered_count_, own.reached_count) == own.reached_count) return;
  const size_t size = std::min<size_t>(own.code_size, own.is_reached.size());
  reached_->code_size = static_cast<uint32_t>(size);
  for (size_t offset = 0; offset < size; ++offset) {
    if (own.is_reached[offset]) reached_->is_reached[offset] = true;
  }
}

std::vector<uint64_t> Rig::reached_code() const {
  std::vector<uint64_t> offsets;
  for (size_t offset = 0; offset < reached_->code_size; ++offset) {
    if (reached_->is_reached[offset]) offsets.push_back(offset);
  }
  return offsets;
}

}  // namespace waitlab::sim::live
