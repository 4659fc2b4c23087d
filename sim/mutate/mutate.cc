#include "sim/mutate/mutate.h"

#include <absl/strings/str_cat.h>
#include <unistd.h>

#include "hooks/trace/input_error.h"
#include "sim/live/private_folder.h"

namespace waitlab::sim::mutate {
namespace {

Results choose(std::vector<Mutant> mutants, const MutateOptions& options) {
  if (mutants.empty())
    throw InputError(options.recipe.folder.string(), 0, "it has no C or C++ to mutate");
  Results results = {mutants.size()};
  const Reasons reasons = parse_reasons(options.reasons_text, options.reasons_file, mutants);
  for (const std::string& prefix : options.prefixes) {
    if (std::ranges::none_of(mutants,
                             [&](const Mutant& it) { return it.name.starts_with(prefix); }))
      throw InputError("no mutant's name begins with " + in_quotes(prefix));
  }
  std::erase_if(mutants, [&](const Mutant& mutant) {
    const auto begins_it = [&](const std::string& it) { return mutant.name.starts_with(it); };
    return !options.prefixes.empty() && std::ranges::none_of(options.prefixes, begins_it);
  });
  for (Mutant& mutant : sample_of(std::move(mutants), options.sample_size, options.sample_seed)) {
    Result& result = results.chosen.emplace_back(Result{std::move(mutant)});
    if (const auto found = reasons.find(result.mutant.name); found != reasons.end())
      result.reason = found->second;
  }
  return results;
}

// A kill means nothing if the search also fails without the edit. Returns false if it is cut short.
bool original_passes(Workshop& workshop, Campaign campaign, const Recipe& recipe) try {
  campaign.time = absl::InfiniteDuration();
  const Outcome outcome = workshop.try_original(campaign);
  if (outcome.fate != Fate::kKilled) return outcome.fate == Fate::kSurvived;
  if (outcome.seed_count == 0) throw InputError("the unedited code fails as it is loaded");
  throw InputError(absl::StrCat("the unedited code violates ", outcome.property, " at seed ",
                                campaign.first + outcome.seed_count - 1,
                                "; waitlab explore shows how"));
} catch (const InputError& error) {
  throw InputError(recipe.folder.string(), 0, error.what());
}

Campaign search_for(const Result& result, const Campaign& campaign) {
  const uint64_t divisor = result.reason ? kExplainedSeedDivisor : 1;
  return {.first = campaign.first,
          .last = campaign.first + (campaign.last - campaign.first) / divisor};
}

}  // namespace

Results try_mutants(const Campaign& campaign, const MutateOptions& options) try {
  const live::PrivateFolder scratch;
  Workshop first_workshop(options.recipe, scratch.path() / "original");
  Results results = choose(first_workshop.mutants(), options);
  if (!original_passes(first_workshop, campaign, options.recipe)) return results;

  std::optional<Workshop> workshop;  // Each worker makes its own.
  Target target = {.noun = "mutant",
                   .patience = {absl::InfiniteDuration(), absl::InfiniteDuration()}};
  target.run = [&](uint64_t number, CaseTotals& totals) {
    if (!workshop) workshop.emplace(options.recipe, scratch.path() / std::to_string(getpid()));
    const Result& result = results.chosen[number];
    const Outcome it = workshop->try_mutant(result.mutant, search_for(result, campaign));
    totals.findings.push_back(
        {number, false, Parcel().put(it.fate, it.seed_count, it.cpu_time, it.property)});
  };
  target.take = [&](Finding& finding) {
    // A signal to the process group may have ended the compiler or the server.
    if (is_interrupted()) return;
    Result& result = results.chosen[finding.number];
    if (finding.death)
      throw InputError("while trying " + result.mutant.name + ", " + finding.death->detail);
    Outcome& it = result.outcome;
    finding.what.take(it.fate, it.seed_count, it.cpu_time, it.property);
  };

  Campaign over_mutants = campaign;
  over_mutants.first = 0;
  over_mutants.last = results.chosen.size() - 1;
  static_cast<void>(over_mutants.run(target));
  return results;
} catch (const std::filesystem::filesystem_error& failure) {
  throw InputError(failure.path1().string(), 0, failure.code().message());
}

}  // namespace waitlab::sim::mutate
