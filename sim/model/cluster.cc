#include "sim/model/cluster.h"

#include "sim/subject/seam.h"

namespace waitlab::sim {

Cluster::Cluster(const Scenario& the_scenario, const waitlab_subject& the_subject,
                 const PlayOptions& the_options, Strategy* strategy)
    : scenario(the_scenario),
      profile(*profile_of(scenario.settings.server_version)),
      subject(the_subject),
      options(the_options),
      ticks(scenario.slot_count()),
      request_counts(scenario.slot_count(), Owner::kFirstRequest),
      processes(scenario.slot_count()),
      choices(options.seed.value_or(scenario.settings.seed)),
      tenants(scenario.slot_count()),
      quota(scenario.settings.cpu_quota.min_ns),
      work_max_(options.on_chapter ? 500'000'000 : 2'000'000),
      // Small enough to stay in the processor's cache.
      chapter_events_max_(options.on_chapter ? 2048 : SIZE_MAX) {
  // A chapter may end only where no call is under way, and no note is yet to be amended.
  WAITLAB_CHECK(!options.on_chapter || (strategy == nullptr && !options.keep_notes));
  const Settings& settings = scenario.settings;
  engine.reset({strategy, scenario.slot_count(), settings.weak_memory != 0, options.keep_account,
                options.on_deviation, settings.causal_order != 0, options.keep_features});
  open_seam({subject.traits.has_racy_copies, options.weakening});
  history.events.reserve(128);
  log(TraitsDeclared{subject.traits});
  const waitlab_config config = {.slot_count = scenario.slot_count(),
                                 .ring_capacity = settings.ring_records,
                                 .max_tranches = settings.max_tranches,
                                 .io_bucket_count = settings.io_buckets,
                                 .first_position = settings.first_position};
  try {
    engine.call_protected([&] { shared = subject.create(&config); });
  } catch (const RunStopped&) {
    rethrow();
  }
  if (shared == nullptr) throw InputError("the subject's create() failed");
  if (!scenario.is_workload()) return;

  kept_cursors.resize(scenario.slot_count());
  disk.write().emplace(settings, choices.read().split(), [this] { spend_budget(); });
  uint64_t seed = options.seed.value_or(settings.seed);
  for (const Actor& client : scenario.actors) {
    if (client.copy_of == arrivals.read().size()) seed = scramble(seed + 1);
    arrivals.write().push_back({Choices(seed)});
  }
}

// An actor's pid and start time owe nothing to what the others have done, so that starts commute.
waitlab_owner Cluster::admit(uint32_t slot, int32_t pid) {
  const auto actor_count = static_cast<int32_t>(scenario.actors.size());
  Tenant& tenant = tenants[slot].write();
  const int32_t number = int32_t(slot) >= actor_count ? actor_count + worker_count_++
                         : tenant.life_count == 0
                             ? int32_t(slot)
                             : 1'000'000'000 + tenant.life_count * actor_count + int32_t(slot);
  const int64_t new_pid = 1 + (int64_t{scenario.settings.first_pid} - 1 + number) % INT32_MAX;
  tenant.owner = {pid != 0 ? pid : static_cast<int32_t>(new_pid), number + 1};
  if (tenant.life_count++ == 0) tenant.first_owner = tenant.owner;
  return tenant.owner;
}

void Cluster::turn_page() {
  if (work_count_ > work_max_) {
    engine.exceed(options.on_chapter ? "500,000,000 hook calls and other events"
                                     : "2,000,000 hook calls");
  }
  try {
    options.on_chapter(history);
  } catch (...) {
    chapter_error_ = std::current_exception();  // It must not leave this fiber.
  }
  history.events.clear();
  if (chapter_error_) engine.stop();
}

void Cluster::rethrow() const {
  if (chapter_error_) std::rethrow_exception(chapter_error_);
  if (const char* limit = engine.exceeded_limit()) {
    throw OverLimit(std::string("the run is over the limit of ") + limit);
  }
}

}  // namespace waitlab::sim
