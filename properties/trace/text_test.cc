// Numbers, durations and names survive the way to text and back.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <sstream>

#include "hooks/trace/csv.h"
#include "hooks/trace/decimal.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/trace_reader.h"
#include "hooks/trace/trace_writer.h"

namespace waitlab {
namespace {

TEST(Duration, Parses) {
  EXPECT_EQ(parse_duration_ns("7ns"), 7);
  EXPECT_EQ(parse_duration_ns("0.25us"), 250);
  EXPECT_EQ(parse_duration_ns("4MS"), 4'000'000);
  EXPECT_EQ(parse_duration_ns("1.5s"), 1'500'000'000);
  EXPECT_EQ(parse_duration_ns("9223372036.854775807s"), INT64_MAX);
  for (const char* text :
       {"", "4", "ms", ".ms", "-1ms", "4 ms", "4m", "0.5ns", "9223372036.854775808s", "1e99s"}) {
    EXPECT_EQ(parse_duration_ns(text), std::nullopt) << text;
  }
}

TEST(Duration, Formats) {
  EXPECT_EQ(format_duration_exact(4'000'000), "4ms");
  EXPECT_EQ(format_duration_exact(1'500'000), "1500us");
  EXPECT_EQ(format_duration(0), "0ns");
  EXPECT_EQ(format_duration(12'345), "12.3us");
  EXPECT_EQ(format_duration(999'700), "1ms");
  EXPECT_EQ(format_duration(-1'500'000), "-1.5ms");
  EXPECT_EQ(format_duration(3'600'400'000'000), "3600s");
  EXPECT_EQ(format_duration(INT64_MIN), "-9223372037s");
}

RC_GTEST_PROP(Duration, ExactFormParsesBack, (uint32_t digits)) {
  int64_t duration_ns = digits;
  for (int zeros = *rc::gen::inRange(0, 10); zeros > 0; --zeros) duration_ns *= 10;
  RC_ASSERT(parse_duration_ns(format_duration_exact(duration_ns)).value_or(-1) == duration_ns);
}

TEST(Decimal, IntegersPrintAsTheStandardLibraryPrintsThem) {
  std::vector<int64_t> values = {INT64_MIN, INT64_MAX};
  for (int64_t low = 0; low < 10'000; ++low) values.insert(values.end(), {low, low * 10'001});
  for (int64_t power = 1; power <= INT64_MAX / 10;) {
    power *= 10;
    values.insert(values.end(), {power - 1, power, power + 1, -power});
  }
  for (const int64_t value : values) {
    std::string text;
    append_integer(text, value);
    ASSERT_EQ(text, std::to_string(value));
  }
}

TEST(Csv, FormulasStayText) {
  EXPECT_EQ(csv_text("=1+1"), "'=1+1");
  EXPECT_EQ(csv_text("@SUM(A1,A2)"), "\"'@SUM(A1,A2)\"");
  EXPECT_EQ(csv_text("\t-1"), "\"'\t-1\"");
  EXPECT_EQ(csv_text("a;=1"), "\"a;=1\"");
  EXPECT_EQ(csv_text("'quoted'"), "'quoted'");
}

RC_GTEST_PROP(Csv, TracesRoundTrip, (bool with_scopes)) {
  const auto awkward_name = rc::gen::nonEmpty(
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("aB=+-@'\",;| \t\n#\xff"))));
  Trace trace;
  std::vector<Row>& rows = trace.backends.emplace_back(BackendTrace{.pid = 42}).rows;
  for (int64_t seq = *rc::gen::inRange(0, 30); seq < 40; seq += *rc::gen::inRange(1, 4)) {
    const bool is_wait = *rc::gen::arbitrary<bool>();
    const std::string type = is_wait ? *rc::gen::resize(3, awkward_name) : "Query";
    const NameId name =
        trace.names.intern(type, is_wait ? *rc::gen::resize(6, awkward_name) : "Idle");
    rows.push_back({.seq = seq,
                    .timestamp_ns = *rc::gen::arbitrary<uint32_t>(),
                    .value = is_wait ? *rc::gen::arbitrary<uint32_t>()
                                     : int64_t{*rc::gen::arbitrary<int32_t>()},
                    .link = with_scopes ? *rc::gen::inRange<int64_t>(kNoLink, seq + 1) : kNoLink,
                    .name = name,
                    .depth = *rc::gen::inRange(0, 20),
                    .kind = trace.names[name].kind,
                    .scope = static_cast<Scope>(with_scopes ? *rc::gen::inRange(1, 11) : 0)});
  }

  std::ostringstream text;
  write_trace_csv(trace, text);
  const Trace read = parse_trace(text.str(), "written");
  RC_ASSERT(read.backends.at(0).pid == 42);
  const bool same_rows = read.backends.at(0).rows == rows;
  RC_ASSERT(same_rows);
  for (NameId id = 0; id < trace.names.size(); ++id) {
    RC_ASSERT(read.names[id].type == trace.names[id].type);
    RC_ASSERT(read.names[id].event == trace.names[id].event);
  }
}

}  // namespace
}  // namespace waitlab
