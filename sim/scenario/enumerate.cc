#include "sim/scenario/generate.h"
#include "sim/scenario/parse.h"

namespace waitlab::sim {
namespace {

// The client's lines are the alphabet.
constexpr std::string_view kAlphabet = R"(
ring 1024

statement check select
  execute IO:DataFileRead 1ms

statement sel select rows 2
  parse Lock:relation 1ms
  bind Lock:relation 1ms
  plan IO:DataFileRead 1ms
  start IO:DataFileRead 1ms
  execute IO:DataFileRead 1ms
  send Client:ClientWrite 1ms
  cleanup IO:BuffileTruncate 1ms
  commit IO:SlruWrite 1ms
  abort IO:DataFileTruncate 1ms

statement upd update
  parse Lock:relation 1ms
  bind Lock:relation 1ms
  execute Lock:transactionid 1ms
  deferred call check
  after-commit IO:DataFileTruncate 1ms

statement bad select
  execute IO:DataFileRead 1ms
  execute fail
  abort IO:DataFileTruncate 1ms

client app
  parse a sel
  parse a upd
  parse bad
  bind a
  bind
  bind a as x
  execute
  execute x rows 1
  describe-statement a
  close x
  sync
  pause 10ms
  query upd
  query bad
  query begin
  query commit
)";

}  // namespace

uint64_t exchange_count(uint32_t length) {
  uint64_t count = 0;
  for (uint32_t i = 0; i < length; ++i) count = (count + 1) * kExchangeAlphabetSize;
  return count;
}

Scenario nth_exchange(uint64_t index) {
  static const Scenario kTemplate = parse_scenario(kAlphabet, "the alphabet");
  const std::vector<ClientStep>& alphabet = kTemplate.actors[0].client_steps;
  Scenario scenario = kTemplate;
  std::vector<ClientStep>& steps = scenario.actors[0].client_steps;
  steps.clear();
  // Bijective numeration: every number names a different sequence.
  for (uint64_t rest = index + 1; rest != 0; rest = (rest - 1) / kExchangeAlphabetSize) {
    steps.push_back(alphabet.at((rest - 1) % kExchangeAlphabetSize));
  }
  return scenario;
}

}  // namespace waitlab::sim
