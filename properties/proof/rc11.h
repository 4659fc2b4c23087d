// RC11 by brute force: every choice of reads-from and modification order, held to the axioms of
// Lahav and others (PLDI 2017). It shares no code with the engine, and no idea but those axioms.
#pragma once

#include <set>
#include <string>
#include <vector>

namespace waitlab::rc11 {

enum class Mode : char { kRelaxed, kAcquire, kRelease, kAcqRel, kSeqCst };

// No two write the same value, and none writes 0, so a value names its store.
struct Instruction {
  enum class Kind : char { kLoad, kStore, kExchange, kStrongCas, kWeakCas, kFence };

  Kind kind;
  Mode mode;
  int word = 0;
  int value = 0;
  int expected = 0;
  Mode mode_on_failure = Mode::kRelaxed;
};
using Program = std::vector<std::vector<Instruction>>;
inline constexpr int kWordCount = 3;

// Each as "reads 0 3 stores 1 3 | 2 |": what each instruction read, thread by thread, and then
// each word's stores in order.
std::set<std::string> executions_of(const Program& program);
std::string execution_text(const std::vector<int>& reads,
                           const std::vector<std::vector<int>>& stores);

}  // namespace waitlab::rc11
