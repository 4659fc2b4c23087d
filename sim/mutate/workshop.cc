#include "sim/mutate/workshop.h"

#include <sys/resource.h>

#include "hooks/trace/input_error.h"
#include "sim/live/build/source_tree.h"
#include "sim/mutate/object_code.h"
#include "sim/search/explore.h"
#include "sim/support/check.h"

namespace waitlab::sim::mutate {
namespace {

absl::Duration cpu_time_of_children() {
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  return absl::DurationFromTimeval(usage.ru_utime) + absl::DurationFromTimeval(usage.ru_stime);
}

// The kernel stamps files by a coarse clock, by which an edit may be no newer than the last build.
void rewrite(const std::filesystem::path& file, const std::string& text) {
  live::write_contents(file, text);
  last_write_time(file, std::filesystem::file_time_type::clock::now());
}

Parcel explore_until_failure(Campaign search, Host& host) {
  search.failures_max = 1;
  search.show_progress = [show = search.show_progress](uint64_t done_count, const char* noun) {
    heartbeat();
    if (show) show(done_count, noun);
  };
  const ExploreTally tally = explore(search, {.host = &host}, nullptr);
  // `explore` does not pass a subject of which it could check no run.
  if (tally.seed_count != 0 && tally.over_limit_count == tally.seed_count)
    return Parcel().put(tally.seed_count, std::string("over-limit"));
  const auto violated = std::ranges::find_if(tally.verdicts, &VerdictCounts::violated);
  const std::string property =
      violated == tally.verdicts.end() ? "" : properties()[violated - tally.verdicts.begin()].name;
  return Parcel().put(tally.seed_count, property);
}

}  // namespace

Workshop::Workshop(const Recipe& recipe, const std::filesystem::path& place) : recipe_(recipe) {
  create_directories(place / "products");
  const live::SourceTree tree(recipe.folder, place.parent_path());
  // An extension's build goes by the name of its folder.
  place_ = {place / "sources" / tree.folder().filename(), place / "products"};
  tree.copy_to(place_.sources);
}

std::vector<Mutant> Workshop::mutants() const {
  std::vector<Mutant> all;
  for (const std::filesystem::path& file : source_files_of(place_.sources)) {
    std::ranges::move(mutants_of(file, live::contents_of(place_.sources / file)),
                      std::back_inserter(all));
  }
  return all;
}

const std::string& Workshop::original_code() {
  if (!original_code_) original_code_ = object_code_of(recipe_.build(place_));
  return *original_code_;
}

std::optional<std::string> Workshop::code_with(const std::string& file, const std::string& text) {
  rewrite(place_.sources / file, text);
  try {
    return object_code_of(recipe_.build(place_));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Outcome Workshop::try_original(const Campaign& search) {
  WAITLAB_CHECK(!original_code_);
  original_code();
  return search_last_build(search);
}

Outcome Workshop::try_mutant(const Mutant& mutant, const Campaign& search) {
  const std::string& original = original_code();
  const std::string source = live::contents_of(place_.sources / mutant.file);
  const std::optional<std::string> code = code_with(mutant.file, mutant.edit.applied_to(source));
  Outcome outcome = {Fate::kNotBuilt};
  if (code == original) {
    const bool is_left_out = code_with(mutant.file, mutant.tracer.applied_to(source)) == original;
    outcome = {is_left_out ? Fate::kLeftOut : Fate::kSameCode};
  } else if (code) {
    try {
      outcome = search_last_build(search);
    } catch (const InputError&) {
      // It cannot be loaded, or refuses to start, where the original did not.
      outcome = {.fate = Fate::kKilled, .property = "no-error"};
    }
  }
  rewrite(place_.sources / mutant.file, source);
  return outcome;
}

Outcome Workshop::search_last_build(const Campaign& search) const {
  const absl::Duration cpu_time_before = cpu_time_of_children();
  // Long enough to make a cluster. The search has its own limits on each run.
  const Patience patience = {absl::Minutes(10), absl::Minutes(10)};
  Worker::Result result =
      isolate([&] { return explore_until_failure(search, *recipe_.make_host(place_)); }, patience);
  Outcome outcome = {.fate = Fate::kKilled, .cpu_time = cpu_time_of_children() - cpu_time_before};
  if (Parcel* reply = std::get_if<Parcel>(&result)) {
    reply->take(outcome.seed_count, outcome.property);
  } else {
    outcome.property = std::get<Violation>(result).property;
  }
  if (!outcome.property.empty()) return outcome;
  outcome.fate = outcome.seed_count > search.last - search.first ? Fate::kSurvived : Fate::kUntried;
  return outcome;
}

}  // namespace waitlab::sim::mutate
