#include "sim/import/client_writer.h"

#include <absl/container/btree_set.h>

#include "sim/import/fold.h"
#include "sim/scenario/grammar.h"

namespace waitlab::sim::import {
namespace {

class ClientWriter {
 public:
  ClientWriter(const ClientSource& source, Repertoire& repertoire)
      : source_(source), scenes_(source.story.scenes), repertoire_(repertoire) {}

  std::vector<Sending> write() && {
    prepare_what_was_prepared_earlier();
    for (at_ = 0; at_ < scenes_.size(); ++at_) take(scenes_[at_]);
    leave_the_rest_empty();
    sendings_.push_back({std::move(pauses_ns_)});
    return std::move(sendings_);
  }

 private:
  using Kind = Scene::Kind;

  [[nodiscard]] const Occurrence& occurrence(uint32_t index) const {
    return source_.story.occurrences[index];
  }
  [[nodiscard]] uint32_t statement_of(uint32_t index) const { return source_.statements[index]; }
  [[nodiscard]] uint32_t index_in_scenario(uint32_t index) const {
    return kBuiltInStatementCount + statement_of(index);
  }

  void send(ClientStep step) {
    sendings_.push_back({std::exchange(pauses_ns_, {}), std::move(step)});
  }

  void prepare_what_was_prepared_earlier() {
    absl::btree_set<uint32_t> parsed;
    for (const Scene& scene : scenes_) {
      if (scene.kind == Kind::kParse) parsed.insert(statement_of(scene.occurrence));
      if (scene.kind != Kind::kBind && scene.kind != Kind::kDescribe) continue;
      if (occurrence(scene.occurrence).has_own_parse) continue;
      const uint32_t statement = statement_of(scene.occurrence);
      reused_.insert(statement);
      if (!parsed.insert(statement).second) continue;
      send(message::Parse{repertoire_.name_of(statement), kBuiltInStatementCount + statement});
      prepared_.insert(statement);
      involved_.insert(statement);
      repertoire_.visit(source_.client, statement, Stage::kParse, {});
    }
    if (prepared_.empty()) return;
    send(message::Sync{});
    end_transaction(/*commits=*/true, kNobody);
  }

  void take(const Scene& scene) {
    const uint32_t index = scene.occurrence;
    const int64_t duration_ns = std::clamp<int64_t>(scene.duration_ns, 1, kDurationNsMax);
    switch (scene.kind) {
      case Kind::kQuery:
      case Kind::kQueryPart: return query(scene);
      case Kind::kEmptyQuery:
        return send(message::Query{{static_cast<uint32_t>(StatementKind::kEmpty)}});
      case Kind::kParse: return parse(index);
      case Kind::kBind: return bind(index);
      case Kind::kDescribe:
        visit(index, Stage::kBind);
        return send(message::DescribeStatement{repertoire_.name_of(statement_of(index))});
      case Kind::kExecute: return execute(index);
      case Kind::kSync: return send(message::Sync{});
      case Kind::kFunctionCall:
        involved_.insert(statement_of(index));
        visit(index, Stage::kBind);
        return send(message::FunctionCall{index_in_scenario(index)});
      case Kind::kCopyData:
        visit(index, Stage::kSend, ++batch_counts_[index]);
        return send(message::CopyData{});
      case Kind::kCopyDone: return send(message::CopyDone{});
      case Kind::kCopyFail: return send(message::CopyFail{});
      case Kind::kPause: return pauses_ns_.push_back(duration_ns);
      case Kind::kInterrupt:
        return send(client::CatchUp{source_.events[scene.event], Duration::of(duration_ns)});
      case Kind::kShutDown: return shut_down(index);
      case Kind::kCommit:
      case Kind::kAbort:
        return end_transaction(scene.kind == Kind::kCommit, index, scene.transaction);
      case Kind::kLeaveFailedBlock: return forget_transaction();
    }
  }

  void visit(uint32_t index, Stage stage, uint32_t batch = 0) {
    const std::span<const Item> items = items_of(occurrence(index), stage, batch);
    repertoire_.visit(source_.client, statement_of(index), stage, items);
    for (const Item& it : items) {
      if (it.kind == Item::Kind::kCall || it.kind == Item::Kind::kTry)
        visit(it.target, Stage::kExecute);
      if (it.kind == Item::Kind::kCommit || it.kind == Item::Kind::kRollback) {
        end_transaction(it.kind == Item::Kind::kCommit, kNobody);
      }
    }
  }

  void query(const Scene& scene) {
    const uint32_t index = scene.occurrence;
    auto* earlier = scene.kind == Kind::kQueryPart
                        ? &std::get<message::Query>(std::get<Message>(*sendings_.back().step))
                        : nullptr;
    earlier != nullptr ? earlier->statements.push_back(index_in_scenario(index))
                       : send(message::Query{{index_in_scenario(index)}});
    involved_.insert(statement_of(index));
    executed_.push_back(index);
    for (const Stage stage : {Stage::kParse, Stage::kPlan, Stage::kExecute}) visit(index, stage);
  }

  // The next of the scenes that is of none of these kinds, or null.
  [[nodiscard]] const Scene* next_but(std::initializer_list<Kind> kinds) const {
    for (const Scene& scene : scenes_.subspan(at_ + 1)) {
      if (std::ranges::count(kinds, scene.kind) == 0) return &scene;
    }
    return nullptr;
  }

  void parse(uint32_t index) {
    const uint32_t statement = statement_of(index);
    const Scene* next = next_but({Kind::kPause, Kind::kSync, Kind::kShutDown, Kind::kCommit});
    const bool is_unnamed = !reused_.contains(statement) && next != nullptr &&
                            next->kind == Kind::kBind && next->occurrence == index;
    const std::string name = is_unnamed ? "" : repertoire_.name_of(statement);
    if (is_unnamed) unnamed_ = index;
    if (!is_unnamed && !prepared_.insert(statement).second) send(message::CloseStatement{name});
    send(message::Parse{name, index_in_scenario(index)});
    involved_.insert(statement);
    visit(index, Stage::kParse);
  }

  void bind(uint32_t index) {
    if (occurrence(index).has_named_portal)
      portals_.try_emplace(index, 'p' + std::to_string(portals_.size() + 1));
    send(message::Bind{unnamed_ == index ? "" : repertoire_.name_of(statement_of(index)),
                       portal_of(index)});
    involved_.insert(statement_of(index));
    visit(index, Stage::kBind);
    visit(index, Stage::kStart);
  }

  [[nodiscard]] std::string portal_of(uint32_t index) const {
    return portals_.contains(index) ? portals_.at(index) : "";
  }

  void execute(uint32_t index) {
    const Occurrence& it = occurrence(index);
    const bool is_in_batches = it.kind == StatementKind::kSelect && it.batch_count > 1;
    send(message::Execute{portal_of(index), is_in_batches ? 1U : 0U});
    const uint32_t batch = is_in_batches ? ++batch_counts_[index] : 1;
    if (batch == 1) executed_.push_back(index), visit(index, Stage::kExecute);
    if (is_in_batches) visit(index, Stage::kSend, batch);
  }

  // A commit closes any portal, and the next statement the unnamed one.
  void shut_down(uint32_t index) {
    const Scene* next = next_but({Kind::kShutDown});
    const Scene* after_sync = next_but({Kind::kShutDown, Kind::kSync});
    const bool is_at_commit = after_sync != nullptr && after_sync->kind == Kind::kCommit;
    const bool is_replaced =
        next != nullptr && !portals_.contains(index) &&
        (next->kind == Kind::kQuery ||
         (next->kind == Kind::kBind && !occurrence(next->occurrence).has_named_portal));
    if (!is_at_commit && !is_replaced) send(message::ClosePortal{portal_of(index)});
    visit(index, Stage::kCleanup);
  }

  // Each statement that took part comes to its stages, but only the payer's lines wait.
  void end_transaction(bool commits, uint32_t payer, uint32_t transaction = 0) {
    for (const uint32_t index : std::exchange(executed_, {})) {
      const bool has_deferred = !items_of(occurrence(index), Stage::kDeferred).empty();
      if (commits || has_deferred) visit(index, Stage::kDeferred);
    }
    for (const Stage stage : {Stage::kCommit, Stage::kAfterCommit, Stage::kAbort}) {
      if (commits == (stage == Stage::kAbort)) continue;
      for (const uint32_t statement : involved_) {
        const bool pays = payer != kNobody && statement == statement_of(payer);
        pays ? visit(payer, stage, transaction)
             : repertoire_.visit(source_.client, statement, stage, {});
      }
    }
    forget_transaction();
  }

  // The model plays on to the end of a transaction that the trace stops in. It must not wait there
  // as other executions of its statements did.
  void leave_the_rest_empty() {
    for (const uint32_t index : executed_) visit(index, Stage::kDeferred);
    for (const uint32_t statement : involved_) {
      for (const Stage stage :
           {Stage::kCleanup, Stage::kCommit, Stage::kAfterCommit, Stage::kAbort})
        repertoire_.visit(source_.client, statement, stage, {});
    }
  }

  void forget_transaction() {
    involved_.clear();
    executed_.clear();
    portals_.clear();
    batch_counts_.clear();
  }

  const ClientSource& source_;
  const std::span<const Scene> scenes_;
  Repertoire& repertoire_;
  size_t at_ = 0;
  std::vector<Sending> sendings_;
  std::vector<int64_t> pauses_ns_;  // Since the last sending.

  absl::btree_set<uint32_t> reused_;  // These three are of statements, and the rest of occurrences.
  absl::btree_set<uint32_t> prepared_;
  absl::btree_set<uint32_t> involved_;
  uint32_t unnamed_ = kNobody;
  std::vector<uint32_t> executed_;
  std::map<uint32_t, std::string> portals_;
  std::map<uint32_t, uint32_t> batch_counts_;
};

}  // namespace

void write_client(const ClientSource& source, Repertoire& repertoire, Actor& client) {
  add_folded(ClientWriter(source, repertoire).write(), client);
}

}  // namespace waitlab::sim::import
