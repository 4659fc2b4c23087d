#include "sim/history/describe.h"

#include <absl/strings/str_cat.h>

#include "sim/scenario/grammar.h"

namespace waitlab::sim {
namespace {

constexpr size_t kDescribedRowsMax = 16;

template <typename Rows, typename Describe>
std::vector<std::string> with_rows(std::string summary, const Rows& rows, Describe describe_row) {
  std::vector<std::string> lines = {std::move(summary)};
  for (size_t i = 0; i < std::min(rows.size(), kDescribedRowsMax); ++i) {
    lines.push_back("  " + describe_row(rows[i]));
  }
  if (rows.size() > kDescribedRowsMax) {
    lines.push_back(absl::StrCat("  and ", rows.size() - kDescribedRowsMax, " more"));
  }
  return lines;
}

std::string used_buckets(std::span<const uint64_t> buckets) {
  std::string text;
  for (size_t i = 0; i < buckets.size(); ++i) {
    if (buckets[i] != 0) absl::StrAppend(&text, ", ", buckets[i], " in bucket ", i);
  }
  return text;
}

}  // namespace

std::string describe(const waitlab_record& record, const EventCatalog& events) {
  const auto kind = static_cast<RecordKind>(record.kind);
  if (kind == RecordKind::kWait) {
    return absl::StrCat("a wait of ", record.value, " ns in ", events.label_of(record.detail),
                        ", ending at ", record.timestamp_ns);
  }
  const std::string name = kind < RecordKind::kOtherMarker
                               ? std::string(marker_name(kind))
                               : absl::StrCat("kind ", int{record.kind});
  return absl::StrCat(name, " ", record.value, " of depth ", record.detail, ", at ",
                      record.timestamp_ns);
}

std::string describe(waitlab_io_kind kind) {
  const auto name = [](const auto& names, uint8_t index) {
    return index < names.size() ? std::string(names[index]) : std::to_string(index);
  };
  return absl::StrCat(name(kIoObjectNames, kind.object), "/", name(kIoContextNames, kind.context),
                      "/", name(kIoOperationNames, kind.operation));
}

std::vector<std::string> describe(const visit::Trace& got, const EventCatalog& events) {
  return with_rows(
      absl::StrCat("returns positions ", got.read.first, " up to ", got.read.next.position, ": ",
                   got.records.size(), " read, ", got.read.lost_count, " lost"),
      got.records, [&](const waitlab_record& it) {
        return absl::StrCat(it.position, ": ", describe(it, events));
      });
}

std::vector<std::string> describe(const visit::Statistics& got, const EventCatalog& events) {
  return with_rows(absl::StrCat("returns the statistics of pid ", got.owner.pid, ", reset count ",
                                got.read.reset_count),
                   got.rows, [&](const waitlab_event_statistics& it) {
                     return absl::StrCat(events.label_of(it.event), ": calls ", it.calls,
                                         ", total ", it.total_ns, ", maximum ", it.max_ns,
                                         used_buckets(it.buckets));
                   });
}

std::vector<std::string> describe(const visit::Totals& got, const EventCatalog& events) {
  return with_rows(absl::StrCat("returns commits ", got.read.commit_count, ", aborts ",
                                got.read.abort_count, ", prepares ", got.read.prepare_count),
                   got.rows, [&](const waitlab_event_total& it) {
                     return absl::StrCat(events.label_of(it.event), ": calls ", it.total.calls,
                                         ", total ", it.total.total_ns);
                   });
}

std::vector<std::string> describe(const visit::Io& got, const EventCatalog& /*events*/) {
  std::vector<waitlab_io_cell> used = got.cells;
  std::erase_if(used, [](const waitlab_io_cell& it) {
    return it.operation_count == 0 && used_buckets(it.buckets).empty();
  });
  return with_rows(
      absl::StrCat("returns ", got.cells.size(), " cells, of which ", used.size(), " are in use"),
      used, [](const waitlab_io_cell& it) {
        return absl::StrCat(describe(it.kind), ": operations ", it.operation_count,
                            used_buckets(it.buckets));
      });
}

}  // namespace waitlab::sim
