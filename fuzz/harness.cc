#include "fuzz/harness.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "sim/subject/loader.h"

namespace waitlab::fuzz {
namespace {

volatile size_t last_probe;

// A function for each probe is an edge for each probe, which every engine understands.
template <size_t kProbe>
void reach_probe() {
  last_probe = kProbe;
}

template <size_t... kProbes>
constexpr auto probe_functions(std::index_sequence<kProbes...> /*probes*/) {
  return std::array{&reach_probe<kProbes>...};
}

}  // namespace

void fail(std::string_view what) {
  std::fprintf(stderr, "FAILED %.*s\n", static_cast<int>(what.size()), what.data());
  std::abort();
}

sim::ModelHost& linked_host() try {
  static sim::ModelHost host(sim::load_subject(""));
  return host;
} catch (const InputError& error) {
  // No input is to blame.
  std::fprintf(stderr, "%s\n", error.what());
  std::_Exit(2);
}

void report(sim::ProbeSet probes, const std::optional<sim::Violation>& violation) {
  static constexpr auto kReach =
      probe_functions(std::make_index_sequence<sim::kProbeNames.size()>());
  for (sim::ProbeSet left = probes; left != 0; left &= left - 1) {
    kReach[std::countr_zero(left)]();
  }
  if (!violation) return;
  fail(violation->property + ": " + violation->detail +
       "\nturn the saved input into a scenario with: waitlab shrink FILE [--subject LIB]");
}

}  // namespace waitlab::fuzz
