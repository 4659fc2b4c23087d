// The live host: plays scenarios against an extension in a real PostgreSQL. See docs/live.md.
#pragma once

#include "sim/history/host.h"
#include "sim/live/build/coverage.h"
#include "sim/live/conflicts.h"
#include "sim/live/narrator.h"
#include "sim/live/rig.h"
#include "sim/live/staging/staging.h"
#include "sim/live/surface.h"

namespace waitlab::sim::live {

struct LiveOptions {
  BuildOptions build;
  // NAME=VALUE. A generated scenario states them, and any other is played as if it did.
  std::vector<std::string> settings;
  // Rehearses a scenario of stated statements. Without one, only real SQL can be played.
  std::shared_ptr<Host> model;
  // Whether a run stops at its first finding, with that process under gdb.
  bool debugs = false;
  uint64_t step_count_max = 20'000'000;  // A longer run is cut off.
};

class LiveHost final : public Host {
 public:
  // Builds the extension and makes a cluster. Each process that plays starts its own server in
  // that. Throws InputError.
  explicit LiveHost(LiveOptions options);

  [[nodiscard]] uint32_t features() const override { return 0; }
  [[nodiscard]] bool survives_subject() const override { return true; }
  [[nodiscard]] bool is_slow() const override { return true; }
  [[nodiscard]] Scenario generate(Choices& choices, Focus focus) const override;
  Run play(const Scenario& scenario, const PlayOptions& options) override;

  // From now on, generate() picks one of these.
  void generate_only(std::vector<Scenario> scenarios) { chosen_ = std::move(scenarios); }

  // REQUIRES: the options had one.
  [[nodiscard]] Host& model() const { return *options_.model; }
  [[nodiscard]] Rig& rig() { return rig_; }
  [[nodiscard]] Preparation preparation_for(const Scenario& scenario) const;
  // Asks the server. Stated waits go by their numbers. REQUIRES: the scenario needs staging.
  StagingOptions staging_options(const Scenario& scenario);
  // The version that the model is to imitate.
  [[nodiscard]] uint32_t modelled_version() const;
  [[nodiscard]] const BuiltExtension& extension() const { return rig_.extension(); }
  // Asks a server, once. Call it before forking, so that workers need not.
  const Surface& surface() const;
  // Of every run so far, those of forked workers included.
  [[nodiscard]] std::vector<FileCoverage> coverage() const;

 private:
  const AnnotatedScript& staged_script(const Scenario& scenario);
  [[nodiscard]] RunOptions options_for(const Scenario& scenario, const PlayOptions& options) const;
  void run_debugger() const;

  LiveOptions options_;
  mutable Rig rig_;  // Generating needs a server too.
  mutable std::optional<Surface> surface_;
  Narrator narrator_;
  std::vector<Scenario> chosen_;
  // A search plays one scenario many times.
  Conflicts conflicts_;
  std::optional<Scenario> last_staged_;
  Staging staging_;
};

}  // namespace waitlab::sim::live
