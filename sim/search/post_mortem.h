// What a run on fibers had done when it crashed or hung, kept where its parent can read it.
#pragma once

#include "sim/engine/account.h"
#include "sim/search/shared_memory.h"
#include "sim/search/worker.h"

namespace waitlab::sim {

class PostMortem {
 public:
  static constexpr size_t kStepsKeptCount = 200;

  // In a child that was forked after this was made. The run must keep an account.
  void watch_this_process();

  // These two are empty unless the child has died. Its addresses are good in the parent too.
  [[nodiscard]] std::vector<AccountLine> last_steps() const;
  [[nodiscard]] std::span<void* const> stack() const {
    return std::span(remains_->frames).first(remains_->frame_count);
  }

 private:
  struct Remains {
    size_t frame_count = 0;
    std::array<void*, 64>
        frames{};  // The first is the instruction itself, and the rest return to one.
    size_t size = 0;
    std::array<char, 256 << 10> steps;
  };

  static void write_down(size_t own_frame_count);

  inline static Remains* watched_ = nullptr;
  SharedWithChildren<Remains> remains_;
};

}  // namespace waitlab::sim
