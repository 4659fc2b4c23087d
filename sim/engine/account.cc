#include "sim/engine/account.h"

#include <absl/strings/str_cat.h>

#include <array>

namespace waitlab::sim {

std::string AccountLine::what(std::string_view name) const {
  using enum Operation::Kind;
  constexpr std::array kKinds = {
      "load",    "store",          "add",         "exchange",    "compare-exchange",
      "fence",   "signal fence",   "plain read",  "plain write", "allocate",
      "free",    "lock exclusive", "lock shared", "unlock",      "read the clock",
      "waiting", "block",          "call"};
  constexpr std::array kOrders = {"relaxed", "acquire", "release", "acq_rel", "seq_cst"};
  if (step == 0) return remark;
  const Operation::Kind kind = operation.kind;
  std::string text = kKinds.at(static_cast<size_t>(kind));
  if (kind <= kFence) absl::StrAppend(&text, " ", kOrders[static_cast<size_t>(operation.order)]);
  if (!name.empty()) text.append(" ").append(name).append(kind < kFence ? " =" : "");
  if (kind < kFence) absl::StrAppend(&text, " ", value);
  if (is_stale) {
    absl::StrAppend(&text, kind == kStore ? ", STALE: it goes before " : ", STALE: newest is ",
                    newest);
  }
  if (failed) text = kind == kCompareExchange ? "failed " + text : text + ": busy";
  return text + remark;
}

}  // namespace waitlab::sim
