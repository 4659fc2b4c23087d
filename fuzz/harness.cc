#include "fuzz/harness.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <utility>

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

void report(const sim::Findings& findings) {
  static constexpr auto kReach =
      probe_functions(std::make_index_sequence<sim::kProbeNames.size()>());
  for (sim::ProbeSet left = findings.probes; left != 0; left &= left - 1) {
    kReach[std::countr_zero(left)]();
  }
  if (!findings.violation) return;
  fail(std::string(findings.violation->name()) + ": " + findings.violation->detail +
       "\nturn the saved input into a scenario with: waitlab shrink FILE [--subject LIB]");
}

}  // namespace waitlab::fuzz
