// Writes totals as CSV, one at a time.
#pragma once

#include "hooks/attribute/totals.h"
#include "hooks/trace/trace_writer.h"

namespace waitlab {

// The columns are those of write_totals_csv().
class TotalsWriter {
 public:
  TotalsWriter(const NameTable& names, std::ostream& out);

  void write(const Total& total);
  void flush() { csv_.flush(); }

 private:
  // Neighbouring rows mostly have the same account, whose numbers are long.
  class RepeatingInteger {
   public:
    std::string_view text_of(int64_t value);

   private:
    int64_t value_ = 0;
    std::string text_ = "0";
  };

  CsvWriter csv_;
  RepeatingInteger pid_;
  RepeatingInteger seq_;
  RepeatingInteger query_id_;
};

}  // namespace waitlab
