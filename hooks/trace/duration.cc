#include "hooks/trace/duration.h"

#include <array>

#include "hooks/trace/decimal.h"
#include "hooks/trace/input_error.h"

namespace waitlab {
namespace {

struct DurationUnit {
  std::string_view suffix;
  int scale;
  int64_t size_ns;
};

constexpr std::array<DurationUnit, 4> kDurationUnits = {
    {{"ns", 0, 1}, {"us", 3, 1'000}, {"ms", 6, 1'000'000}, {"s", 9, 1'000'000'000}}};

}  // namespace

std::optional<int64_t> parse_duration_ns(std::string_view text) {
  const std::string lowered = lower_case(text);
  for (const DurationUnit& unit : kDurationUnits) {
    if (!lowered.ends_with(unit.suffix)) continue;
    const auto number = parse_decimal(text.substr(0, text.size() - unit.suffix.size()), unit.scale);
    if (!number || number->rounded) return std::nullopt;
    return number->value;
  }
  return std::nullopt;
}

std::string format_duration_exact(int64_t duration_ns) {
  DurationUnit best = kDurationUnits.front();
  for (const DurationUnit& unit : kDurationUnits) {
    if (duration_ns % unit.size_ns == 0) best = unit;
  }
  return std::to_string(duration_ns / best.size_ns).append(best.suffix);
}

std::string format_duration(int64_t duration_ns) {
  const uint64_t magnitude_ns =
      duration_ns < 0 ? 0 - static_cast<uint64_t>(duration_ns) : duration_ns;
  // Rounding comes before the choice of unit, so that 999.7us reads 1ms.
  uint64_t step_ns = 1;
  int step_scale = 0;
  while (magnitude_ns / step_ns >= 1000 && step_scale < kDurationUnits.back().scale) {
    step_ns *= 10;
    ++step_scale;
  }
  const uint64_t steps = (magnitude_ns + step_ns / 2) / step_ns;
  DurationUnit best = kDurationUnits.front();
  for (const DurationUnit& unit : kDurationUnits) {
    if (steps * step_ns >= static_cast<uint64_t>(unit.size_ns)) best = unit;
  }
  std::string text = duration_ns < 0 ? "-" : "";
  append_decimal(text, static_cast<int64_t>(steps), best.scale - step_scale);
  return text.append(best.suffix);
}

}  // namespace waitlab
