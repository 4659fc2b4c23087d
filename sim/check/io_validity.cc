#include "sim/check/io_validity.h"

#include <array>
#include <string_view>

namespace waitlab::sim {

bool is_timed_io(uint32_t backend_type, waitlab_io_kind kind) {
  // Columns: a relation in each of the five contexts, a temporary relation, the WAL being
  // initialised, and the WAL. Letters: read, write, writeback (b), extend and fsync.
  using Row = std::array<std::string_view, 8>;
  static constexpr Row kNothing = {};
  static constexpr Row kAll = {"rwb", "rwbe", "rwbef", "rwbef", "rwbe", "rwe", "wf", "rwf"};
  static constexpr Row kNoTemp = {"rwb", "rwbe", "rwbef", "rwbef", "rwbe", "", "wf", "rwf"};
  static constexpr Row kWalWriter = {"", "", "", "", "", "", "wf", "wf"};
  static constexpr std::array<Row, 18> kByType = {
      kNothing,
      kAll,
      kNothing,
      Row{"rwb", "", "rwbf", "rwbf", "", "", "wf", "wf"},
      Row{"rwb", "", "rwbef", "rwbef", "rwbe", "", "wf", "wf"},
      kAll,
      kAll,
      kAll,
      kNoTemp,
      kNothing,
      Row{"", "", "wbf", "wbf", "", "", "wf", "wf"},
      Row{"", "", "wbf", "wbf", "", "", "wf", "rwf"},
      kAll,
      kNoTemp,
      kWalWriter,
      Row{"", "", "", "", "", "", "wf", "rwf"},
      kWalWriter,
      kNothing};
  constexpr std::array<std::array<int, 5>, 3> kColumns = {
      {{0, 1, 2, 3, 4}, {-1, -1, -1, 5, -1}, {-1, -1, 6, 7, -1}}};
  constexpr std::string_view kLetters = "-f--berw";
  if (backend_type >= 18 || kind.object >= 3 || kind.context >= 5 || kind.operation >= 8)
    return false;
  const int column = kColumns[kind.object][kind.context];
  return column >= 0 &&
         kByType[backend_type][column].find(kLetters[kind.operation]) != std::string_view::npos;
}

}  // namespace waitlab::sim
