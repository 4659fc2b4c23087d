// Finds the requests of one backend, a row at a time. requests.h says what a request is.
#pragma once

#include <functional>
#include <optional>

#include "hooks/attribute/request_rows.h"
#include "hooks/attribute/requests.h"

namespace waitlab {

class RequestScan {
 public:
  // A request's rows are valid only during the call.
  using Taker = std::function<void(const Request&)>;

  // Adds to all of the log but its requests, which go to `taker`. The references must outlive this
  // object. For `steps_max`, see RequestRows.
  RequestScan(const NameTable& names, int32_t pid, size_t steps_max, RequestLog& log,
              const Taker& taker)
      : names_(names), pid_(pid), log_(log), taker_(taker), rows_(steps_max) {}

  void take(const Row& row);
  void finish();

 private:
  enum class State { kUnknown, kBetween, kInside };

  void take_wait(const Row& wait);
  void take_marker(const Row& marker);
  void begin(int64_t start_ns);
  void end(const Row& marker, bool serves_client);
  void become_idle();
  void reset();

  const NameTable& names_;
  const int32_t pid_;
  RequestLog& log_;
  const Taker& taker_;

  std::optional<int64_t> previous_seq_;
  State state_ = State::kUnknown;
  int64_t start_ns_ = 0;  // These two: in State::kInside.
  RequestRows rows_;
  int64_t wait_ns_ = 0;  // These two: since the state was last kBetween.
  bool has_statement_ = false;
};

}  // namespace waitlab
