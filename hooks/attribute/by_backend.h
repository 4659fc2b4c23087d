// What a scan keeps for each backend that has not ended. Backends may be interleaved.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

namespace waitlab {

template <typename State>
class ByBackend {
 public:
  // The arguments construct the state of a backend that is new.
  template <typename... Arguments>
  State& get(int32_t pid, Arguments&&... arguments) {
    if (recent_ == nullptr || recent_->first != pid) {
      recent_ = &*states_.try_emplace(pid, std::forward<Arguments>(arguments)...).first;
    }
    return recent_->second;
  }

  // Calls its finish() and forgets it. A backend may end without ever having had a row.
  void end(int32_t pid) {
    recent_ = nullptr;
    if (const auto node = states_.extract(pid)) node.mapped().finish();
  }

  void end_all() {
    while (!states_.empty()) end(states_.begin()->first);
  }

 private:
  std::map<int32_t, State> states_;
  std::pair<const int32_t, State>* recent_ = nullptr;
};

}  // namespace waitlab
