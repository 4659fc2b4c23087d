// Numbers, durations and names survive the way to text and back.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <sstream>

#include "hooks/trace/csv.h"
#include "hooks/trace/decimal.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/event_catalog.h"
#include "hooks/trace/event_names.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"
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

TEST(Decimal, PrintsWithoutTrailingZeros) {
  const auto printed = [](int64_t value, int scale) {
    std::string text;
    append_decimal(text, value, scale);
    return text;
  };
  EXPECT_EQ(printed(0, 3), "0");
  EXPECT_EQ(printed(10'000, 3), "10");
  EXPECT_EQ(printed(10'020, 3), "10.02");
  EXPECT_EQ(printed(-1, 3), "-0.001");
  EXPECT_EQ(printed(INT64_MIN, 0), "-9223372036854775808");
  EXPECT_EQ(printed(INT64_MIN, 18), "-9.223372036854775808");
}

TEST(Decimal, RoundsHalfUpAndKeepsEveryDigit) {
  const auto nanoseconds = [](const char* text) {
    return parse_decimal(text, 3).value_or(ScaledDecimal{.value = -1}).value;
  };
  EXPECT_EQ(nanoseconds("0.0005"), 1);
  EXPECT_EQ(nanoseconds("0.00049999999999999999999999"), 0);
  EXPECT_EQ(nanoseconds("5e-4"), 1);
  EXPECT_EQ(nanoseconds("9.9e-5"), 0);
  EXPECT_EQ(nanoseconds("1499.9e-6"), 1);
  EXPECT_EQ(nanoseconds("0.000000000000000000000000123e27"), 123'000);
  EXPECT_EQ(nanoseconds("0e400"), 0);
  EXPECT_EQ(nanoseconds("9223372036854775.8074"), INT64_MAX);
  EXPECT_EQ(nanoseconds("9223372036854775.8075"), -1);
}

RC_GTEST_PROP(Csv, SplittingUndoesQuoting, (bool with_tabs)) {
  const auto text =
      rc::gen::container<std::string>(rc::gen::elementOf(std::string("a1,\" \t\xac")));
  const auto fields =
      *rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(rc::gen::resize(9, text)));
  const char delimiter = with_tabs ? '\t' : ',';
  std::string record;
  for (const std::string& field : fields) record += csv_text(field) + delimiter;
  record.pop_back();
  FieldSplitter splitter;
  const bool is_complete = splitter.split(record, delimiter) == FieldSplitter::Outcome::kComplete;
  RC_ASSERT(is_complete);
  RC_ASSERT(std::vector<std::string>(splitter.fields().begin(), splitter.fields().end()) == fields);
}

TEST(EventNames, TheCatalogTakesWhatTheReaderTakes) {
  for (const size_t size : {kTraceNameBytesMax, kTraceNameBytesMax + 1}) {
    const std::string event(size, 'x');
    const std::string row = "1,1,1,Extension," + event + ",1,0,0\n";
    if (size == kTraceNameBytesMax) {
      EXPECT_NO_THROW(EventCatalog().code_of("Extension:" + event));
      EXPECT_NO_THROW(parse_trace(row, "a"));
    } else {
      EXPECT_THROW(EventCatalog().code_of("Extension:" + event), InputError);
      EXPECT_THROW(parse_trace(row, "a"), InputError);
    }
  }
}

TEST(EventNames, UnknownMarkersAndNearMissesDrawAWarning) {
  NameTable names;
  names.intern("Query", "ExecStrat");
  names.intern("QUERY", "Idle");
  names.intern("Cleint", "ClientRead");
  names.intern("Query", "SomethingNew");
  names.intern("Extension", "Idle");
  const std::vector<std::string> expected = {
      "'ExecStrat' means nothing to the rules; did you mean 'ExecStart'?",
      "'QUERY' is not read as 'Query', because event names are case-sensitive",
      "'Cleint' means nothing to the rules; did you mean 'Client'?",
      "'SomethingNew' means nothing to the rules"};
  EXPECT_EQ(warnings_about_names(names), expected);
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
  // Timestamps this random are taken for several recordings.
  std::vector<Row> read_rows;
  for (const BackendTrace& recording : read.backends) {
    RC_ASSERT(recording.pid == 42);
    read_rows.insert(read_rows.end(), recording.rows.begin(), recording.rows.end());
  }
  const bool same_rows = read_rows == rows;
  RC_ASSERT(same_rows);
  for (NameId id = 0; id < trace.names.size(); ++id) {
    RC_ASSERT(read.names[id].type == trace.names[id].type);
    RC_ASSERT(read.names[id].event == trace.names[id].event);
  }
}

}  // namespace
}  // namespace waitlab
