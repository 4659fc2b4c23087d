#include "sim/live/runtime/hook_chains.h"

#include <utility>

#include "sim/live/runtime/accesses.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/wait_hooks.h"

namespace waitlab::sim::live {
namespace {

// Every hook takes at most eight integers or pointers, and passing too many does no harm.
using Word = uintptr_t;
using Hook = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word);

struct ChainNames {
  const char* variable;
  // What the last hook calls. An extension may do that function's work itself, and end the chain;
  // what it must not do is call that function and skip the hooks in between.
  const char* standard = nullptr;
  bool is_called_at_start = false;
};

constexpr std::array kChainNames = {
    ChainNames{"post_parse_analyze_hook"},
    ChainNames{"planner_hook", "standard_planner"},
    ChainNames{"ExecutorStart_hook", "standard_ExecutorStart"},
    ChainNames{"ExecutorRun_hook", "standard_ExecutorRun"},
    ChainNames{"ExecutorFinish_hook", "standard_ExecutorFinish"},
    ChainNames{"ExecutorEnd_hook", "standard_ExecutorEnd"},
    ChainNames{"ProcessUtility_hook", "standard_ProcessUtility"},
    ChainNames{"ClientAuthentication_hook"},
    ChainNames{"shmem_request_hook", nullptr, true},
    ChainNames{"shmem_startup_hook", nullptr, true},
};

struct Chain {
  Hook* variable;
  Hook after_sentinel;
  Hook first;
  uint32_t reached_count;
  uint32_t bypass_count;
  CodeOffset bypass_code;
};

std::array<Chain, kChainNames.size()> chains;
bool are_chains_open;

template <size_t kIndex>
Word sentinel(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  Chain& chain = chains[kIndex];
  ++chain.reached_count;
  leave_extension();
  const Word result =
      chain.after_sentinel != nullptr ? chain.after_sentinel(a, b, c, d, e, f, g, h) : 0;
  leave_extension();
  return result;
}

void report_broken(size_t index) {
  report(FindingKind::kBrokenChain, "the extension's %s does not call the one installed before it",
         kChainNames[index].variable);
}

template <size_t kIndex>
Word overseer(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h) {
  const Chain& chain = chains[kIndex];
  const Chain before = chain;
  const Word result = chain.first(a, b, c, d, e, f, g, h);
  if (chain.reached_count != before.reached_count) return result;
  if constexpr (kChainNames[kIndex].standard == nullptr) {
    report_broken(kIndex);
  } else if (chain.bypass_count != before.bypass_count) {
    report(FindingKind::kBrokenChain,
           "{#%u} calls %s at {@%x}, and skips the %s installed before its own", self->thread,
           kChainNames[kIndex].standard, chain.bypass_code, kChainNames[kIndex].variable);
  }
  return result;
}

template <size_t... kIndex>
constexpr auto make_hooks(std::index_sequence<kIndex...> /*indexes*/) {
  return std::array{std::pair<Hook, Hook>(sentinel<kIndex>, overseer<kIndex>)...};
}
constexpr auto kOwnHooks = make_hooks(std::make_index_sequence<kChainNames.size()>());

}  // namespace

void open_hook_chains() {
  are_chains_open = true;
  for (size_t index = 0; index < chains.size(); ++index) {
    Chain& chain = chains[index];
    chain.variable = static_cast<Hook*>(dlsym(RTLD_DEFAULT, kChainNames[index].variable));
    chain.after_sentinel = std::exchange(*chain.variable, kOwnHooks[index].first);
    if (chain.after_sentinel == nullptr && kChainNames[index].standard != nullptr) {
      chain.after_sentinel =
          reinterpret_cast<Hook>(dlsym(RTLD_DEFAULT, kChainNames[index].standard));
    }
  }
  install_wait_sentinels();
}

void close_hook_chains() {
  if (!std::exchange(are_chains_open, false)) return;
  for (size_t index = 0; index < chains.size(); ++index) {
    Chain& chain = chains[index];
    if (kChainNames[index].is_called_at_start && chain.reached_count == 0) report_broken(index);
    if (*chain.variable != kOwnHooks[index].first) {
      chain.first = std::exchange(*chain.variable, kOwnHooks[index].second);
    }
  }
}

void note_standard_call(std::string_view function, CodeOffset code) {
  for (size_t index = 0; index < chains.size(); ++index) {
    if (kChainNames[index].standard == nullptr || function != kChainNames[index].standard) continue;
    ++chains[index].bypass_count;
    chains[index].bypass_code = code;
  }
}

}  // namespace waitlab::sim::live
