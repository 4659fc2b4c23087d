#include "hooks/trace/query_id_column.h"

#include <string>

#include "hooks/trace/input_error.h"

namespace waitlab {
namespace {

// One id in a few hundred fits a double by chance, so it takes several to prove rounding.
constexpr size_t kRoundedIdsForProof = 4;
constexpr size_t kHashedDigitsMin = 12;  // With fewer, the id was typed by hand.

}  // namespace

void QueryIdColumn::take_long_id(int64_t query_id, size_t line) {
  const uint64_t magnitude = query_id < 0 ? 0 - static_cast<uint64_t>(query_id) : query_id;
  const size_t digit_count = std::to_string(magnitude).find_last_not_of('0') + 1;
  if (digit_count < kHashedDigitsMin) return;
  const bool fits_double = static_cast<uint64_t>(static_cast<double>(magnitude)) == magnitude;
  if (digit_count > 17 && !fits_double) {
    has_unrounded_id_ = true;
    return;
  }
  if (digit_count <= 15) has_spreadsheet_id_ = true;
  if (rounded_ids_.empty()) {
    first_rounded_id_ = query_id;
    first_rounded_line_ = line;
  }
  if (rounded_ids_.size() < kRoundedIdsForProof) rounded_ids_.insert(query_id);
}

void QueryIdColumn::finish(std::string_view file) const {
  if (has_unrounded_id_) return;
  if (!has_spreadsheet_id_ && rounded_ids_.size() < kRoundedIdsForProof) return;
  throw InputError(file, first_rounded_line_,
                   "query_id " + in_quotes(std::to_string(first_rounded_id_)) +
                       " and every other long id have lost their last digits, as when rounded by "
                       "a spreadsheet" +
                       std::string(kExportAgain));
}

}  // namespace waitlab
