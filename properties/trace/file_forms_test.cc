// Every form of trace file gives the clean file's rows, or a message that names the cause.
#include <gtest/gtest.h>

#include <sstream>

#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_limits.h"
#include "hooks/trace/trace_reader.h"
#include "hooks/trace/trace_writer.h"

namespace waitlab {
namespace {

const std::string kHeader =
    "owner_pid,seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n";
const std::string kFirst = "7,10,1000,Query,ExecStart,0,-3147308987591569808,1\n";
const std::string kSecond = "7,11,9000,IO,DataFileRead,1.25,0,0\n";
const std::string kThird = "8,0,5000,Lock,tuple,2,0,0\n";
const std::string kRows = kFirst + kSecond + kThird;
const std::string kClean = kHeader + kRows;

const std::string kAligned =
    " owner_pid | seq | timestamp_ns | wait_event_type | wait_event | duration_us | query_id | "
    "depth \n"
    "-----------+-----+--------------+-----------------+------------+-------------+----------+-----"
    "--\n"
    "   7 | 10 | 1000 | Query | ExecStart    |    0 | -3147308987591569808 | 1\n"
    "   7 | 11 | 9000 | IO    | DataFileRead | 1.25 |                    0 | 0\n"
    "   8 |  0 | 5000 | Lock  | tuple        |    2 |                    0 | 0\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string each_line(const std::string& text, const std::string& before,
                      const std::string& after) {
  std::istringstream lines(text);
  std::string result;
  for (std::string line; std::getline(lines, line);)
    result.append(before).append(line).append(after) += '\n';
  return result;
}

std::string as_utf16(const std::string& ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xff\xfe" : "\xfe\xff";
  for (const char letter : ascii) {
    bytes += little_endian ? std::string{letter, '\0'} : std::string{'\0', letter};
  }
  return bytes;
}

// The files' rows as clean CSV, or the message. The files are named a, b and so on.
std::string read_files(const std::vector<std::string>& files, size_t chunk_bytes = SIZE_MAX) {
  try {
    TraceReader reader;
    char name = 'a';
    for (std::string_view text : files) {
      reader.begin_file(std::string(1, name++));
      for (; !text.empty(); text.remove_prefix(std::min(chunk_bytes, text.size()))) {
        reader.feed(text.substr(0, chunk_bytes));
      }
    }
    std::ostringstream out;
    write_trace_csv(std::move(reader).finish(), out);
    return out.str();
  } catch (const InputError& error) {
    return error.what();
  }
}

struct FormCase {
  std::string name;
  std::vector<std::string> files;
  std::string expected = kClean;  // The start of the message, for a refusal.
};

std::string form_case_name(const testing::TestParamInfo<FormCase>& info) { return info.param.name; }

const std::string kPidless =
    "seq,timestamp_ns,wait_event_type,wait_event,duration_us,query_id,depth\n";
const std::string kScoped = replaced(kHeader, "\n", ",scope,link\n") +
                            "7,1,5,Client,ClientRead,2,0,0,idle in transaction,\n"
                            "7,2,9,IO,WalSync,0.001,0,0,commit,0\n";

const std::string kScopedRows = kScoped.substr(kScoped.find('\n') + 1);
const std::string kNullCells = "7,1,5,Query,Idle,,,0\n7,2,9,Client,ClientRead,2,,\n";
const std::string kNullCellsFilled = "7,1,5,Query,Idle,0,0,0\n7,2,9,Client,ClientRead,2,0,0\n";

const std::vector<FormCase> kAcceptedForms = {
    {"Clean", {kClean}},
    {"HeaderOnly", {kHeader}, kHeader},
    {"ByteOrderMark", {"\xef\xbb\xbf" + kClean}},
    {"Utf16Little", {as_utf16(replaced(kClean, "\n", "\r\n"), true)}},
    {"Utf16Big", {as_utf16(kClean, false)}},
    {"Crlf", {replaced(kClean, "\n", "\r\n")}},
    {"Cr", {replaced(kClean, "\n", "\r")}},
    {"NoFinalLineFeed", {kClean.substr(0, kClean.size() - 1)}},
    {"BlankLines", {"\n" + replaced(kClean, "\n", "\n \n,,,,,,,\n")}},
    {"Title", {"Rings of db1, \"primary\", 2026\n# a comment\n" + kClean}},
    {"QuotedFields", {each_line(replaced(kClean, ",", "\",\""), "\"", "\"")}},
    {"BlanksAroundFields", {replaced(kClean, ",", " , ")}},
    {"OtherColumnOrder",
     {"depth,query_id,duration_us,wait_event,wait_event_type,timestamp_ns,seq,owner_pid\n"
      "0,0,2,tuple,Lock,5000,0,8\n"},
     kHeader + kThird},
    {"HeaderCase",
     {"OWNER_PID,Seq,Timestamp (ns),Wait Event Type,waitEvent,duration-us,QueryId,DEPTH\n" +
      kRows}},
    {"ExtraColumns",
     {"note," + replaced(kHeader, "\n", ",scope\n") +
      each_line(kRows, "\"a,\n\"\"b\"\"\",", ",x")}},
    {"TrailingDelimiter", {kHeader + each_line(kRows, "", ",")}},
    {"Tabs", {replaced(kClean, ",", "\t")}},
    {"Pipes", {replaced(kClean, ",", "|")}},
    {"Semicolons", {replaced(kClean, ",", ";")}},
    {"SemicolonsAndDecimalCommas", {replaced(replaced(kClean, ",", ";"), "1.25", "1,250")}},
    {"QuotedDecimalComma", {replaced(kClean, "1.25", "\"1,25\"")}},
    {"DoubleNoise", {replaced(replaced(kClean, "1.25", "1.2499999999999998"), ",2,", ",2e+00,")}},
    {"DataFrameIntegers", {replaced(kClean, "7,11,", "7.0,11.0,")}},
    {"NullsInUnusedColumns", {replaced(replaced(kClean, ",0,0\n", ",,\n"), "Start,0", "Start,")}},
    {"PsqlAligned", {kAligned + "(3 rows)\n\nTime: 1.2 ms\n"}},
    {"PsqlBorder", {"+---+\n" + each_line(kAligned, "|", "|") + "+---+\n(3 rows)\n"}},
    {"PsqlWatch",
     {"Mon 10:00 (every 2s)\n\n" + kAligned + "(3 rows)\n\nMon 10:02 (every 2s)\n\n" + kAligned +
      "(3 rows)\n"}},
    {"PidInsteadOfOwnerPid", {replaced(kClean, "owner_pid", "pid")}},
    {"NoPid", {kPidless + kThird.substr(2)}, kHeader + "0" + kThird.substr(1)},
    {"Interleaved", {kHeader + kFirst + kThird + kSecond}},
    {"Reversed", {kHeader + kThird + kSecond + kFirst}},
    {"OverlappingPolls", {kHeader + kSecond + kHeader + kRows + "\xef\xbb\xbf" + kClean}},
    {"SeveralFiles", {kHeader + kSecond + kThird, replaced(kHeader + kFirst + kSecond, ",", "\t")}},
    {"Headerless", {kRows}},
    {"HeaderlessAfterPid", {each_line(kRows, "99,", "")}},
    {"HeaderlessAfterApplicationName", {each_line(kRows, "99,req,", "")}},
    {"HeaderlessAfterEmptyName", {each_line(kRows, "99,,", "")}},
    {"HeaderlessAfterBackendType", {"Dump\n" + each_line(kRows, "99,client backend,", "")}},
    {"Scopes", {kScoped}, kScoped},
    {"HeaderlessScopes", {kScoped.substr(kScoped.find('\n') + 1)}, kScoped},
    {"HeaderlessScopesAfterPid", {each_line(kScopedRows, "7,", "")}, kScoped},
    {"HeaderlessView", {replaced(kScopedRows, "7,", "")}, replaced(kScoped, "7,", "0,")},
    {"HeaderlessNullCells", {kNullCells}, kHeader + kNullCellsFilled},
    {"HeaderlessBorder", {each_line(replaced(kRows, ",", " | "), "| ", " |")}},
    {"TextCopy", {replaced(replaced(kScopedRows, ",\n", ",\\N\n"), ",", "\t") + "\\.\n"}, kScoped},
    {"CommonNullMarker", {replaced(kNullCells, ",,", ",NULL,")}, kHeader + kNullCellsFilled},
    {"OwnNullMarker", {replaced(kScoped, ",\n", ",no value\n")}, kScoped},
    {"NullMarkerForEachTable", {kScoped + replaced(kScoped, ",\n", ",~\n")}, kScoped},
    {"UnicodeBorders",
     {replaced(replaced(replaced(kAligned, "|", "\u2502"), "-+-", "\u253c"), "--", "\u2500")}},
    {"TranslatedFooter", {kAligned + "(3 Zeilen)\nZeit: 1,2 ms\n"}},
    {"RemarksWithoutFooters",
     {"Timing is on.\nSET\n" + kFirst + "Time: 1204.1 ms (00:01.204)\nCOPY 1\n" + kSecond +
      "Mon 10:02 (every 2s)\nNull display is \"\".\n" + kThird}},
    {"Annotations", {"#@ 1,2,3,4\n" + kHeader + kFirst + "#@ \"1,2,3,4\n" + kSecond + kThird}},
    {"SemicolonsAndProvenPoints",
     {replaced(replaced(replaced(kClean, ",2,", ",5.393,"), "1.25", "0.125"), ",", ";")},
     replaced(replaced(kClean, ",2,", ",5.393,"), "1.25", "0.125")},
    {"TypedQueryId",
     {kHeader + "1,1,1,Query,ExecStart,0,1000000000000000000,0\n"},
     kHeader + "1,1,1,Query,ExecStart,0,1000000000000000000,0\n"},
    {"OneRoundIdAmongOthers",
     {kClean + "9,1,1,Query,ExecStart,0,4854991825702070000,0\n"},
     kClean + "9,1,1,Query,ExecStart,0,4854991825702070000,0\n"},
};

std::string markers_with_ids(const std::vector<std::string>& ids) {
  std::string text = kHeader;
  for (size_t seq = 0; seq < ids.size(); ++seq) {
    text += "1," + std::to_string(seq) + ",1,Query,ExecStart,0," + ids[seq] + ",0\n";
  }
  return text;
}

const std::vector<FormCase> kRefusedForms = {
    {"Empty", {""}, "a: the file is empty"},
    {"Prose", {"hello\n"}, "a: this is not a trace"},
    {"Binary", {std::string("\x28\xb5\0\0\n", 5)}, "a:1: this is not text"},
    {"Workbook", {"PK\x03\x04..."}, "a:1: this is a zip archive or a workbook"},
    {"PsqlExpanded", {"-[ RECORD 1 ]---\nseq | 1\n"}, "a:1: this is psql's expanded output"},
    {"PsqlExpandedUnaligned", {"seq|0\ntimestamp_ns|15\n"}, "a:2: this is psql's expanded output"},
    {"PsqlRecordSeparator",
     {replaced(replaced(kClean, ",", "|"), "\n", ";")},
     "a:1: the header and the rows are on one line"},
    {"DamagedLinkAmongNulls",
     {kScoped + "7,3,9,IO,WalSync,1,0,0,commit,x\n"},
     "a:4: link 'x' is not a whole number in plain digits; if it stands for NULL"},
    {"DamagedLinkOfAnExecution",
     {kScopedRows.substr(kScopedRows.find('\n') + 1) + "7,3,9,IO,WalSync,1,0,0,execute,x\n"},
     "a:2: link 'x' is not a whole number"},
    {"MisspeltMarkerType",
     {replaced(kClean, "Query", "Qeury")},
     "a:2: unknown wait_event_type 'Qeury' for the marker 'ExecStart'; did you mean 'Query'?"},
    {"PointCouldBeThousands",
     {replaced(replaced(kClean, ",", ";"), "1.25", "5.393")},
     "a:3: duration_us '5.393' is ambiguous"},
    {"CutOffFirstRowWithScopes",
     {"5,Client,ClientRead,2,0,0,idle,\n" + kScopedRows},
     "a:1: this looks like a damaged row"},
    {"PsqlRowsMissing",
     {kAligned + "(4 rows)\n"},
     "a:6: psql printed 4 rows, but the table above has 3"},
    {"Totals",
     {"owner_pid,bucket,query_id,wait_event_type,wait_event,calls,total_time_us\n"},
     "a:1: this is a table of attribution totals"},
    {"HeaderlessTotals",
     {"7,11,11,5,statement,IO,WalSync,1,2.5\n"},
     "a:1: this is a table of attribution totals"},
    {"MisspeltColumn",
     {replaced(kClean, "query_id", "qeury_id")},
     "a:1: unknown column 'qeury_id'; did you mean 'query_id'?"},
    {"MisspeltPid",
     {replaced(kClean, "owner_pid", "onwer_pid")},
     "a:1: unknown column 'onwer_pid'; did you mean 'owner_pid'?"},
    {"OtherUnit",
     {replaced(kClean, "duration_us", "duration_ms")},
     "a:1: unknown column 'duration_ms'"},
    {"MissingColumn",
     {replaced(kHeader, ",depth", "")},
     "a:1: the header lacks the column 'depth'"},
    {"RepeatedColumn", {"seq," + kHeader}, "a:1: two columns are named 'seq'"},
    {"MisspeltScope",
     {replaced(kScoped, "commit", "comit")},
     "a:3: unknown scope 'comit'; did you mean 'commit'?"},
    {"ScientificQueryId",
     {markers_with_ids({"-3.14731E+18"})},
     "a:2: query_id '-3.14731E+18' was rounded by a spreadsheet"},
    {"FifteenDigitQueryId",
     {markers_with_ids({"0", "-3147308987591570000"})},
     "a:3: query_id '-3147308987591570000' and every other long id have lost"},
    {"QueryIdsThroughDoubles",
     {markers_with_ids({"4854991825702069248", "-3147308987591569920", "4229619628116093440",
                        "6097083398544186900"})},
     "a:2: query_id '4854991825702069248' and every other"},
    {"UnsignedQueryId",
     {markers_with_ids({"15299435086117981808"})},
     "a:2: query_id '15299435086117981808' does not fit"},
    {"MissingQueryId", {markers_with_ids({""})}, "a:2: query_id is empty"},
    {"TwoRowsOneSeq",
     {kClean + replaced(kFirst, "1000", "1001")},
     "a:5: two different rows have seq 10 for pid 7"},
    {"TwoRowsOneSeqOutOfOrder",
     {kHeader + kSecond + kFirst, replaced(kFirst, "1000", "1001")},
     "b:1: two different rows have seq 10 for pid 7"},
    {"TwoBackendsWithoutPid",
     {kPidless + "1,50,IO,A,1,0,0\n", kPidless + "2,10,IO,A,1,0,0\n"},
     "b: this file and a lack owner_pid"},
    {"CutOffRow",
     {kClean + "8,1,6000,Lo"},
     "a:5: expected 8 fields but found 4; the file seems to be cut off"},
    {"CutOffFirstRow", {"ExecStart,0,5,0\n" + kRows}, "a:1: this looks like a damaged row"},
    {"CutOffUtf16", {as_utf16(kClean, true) + "x"}, "a: the file is cut off inside a character"},
    {"UnquotedDecimalComma",
     {replaced(kClean, "1.25", "1,25")},
     "a:3: expected 8 fields but found 9"},
    {"CommaCouldBeThousands",
     {replaced(kClean, "1.25", "\"1,250\"")},
     "a:3: duration_us '1,250' is ambiguous"},
    {"MixedDecimalMarks",
     {replaced(replaced(kClean, ",", ";"), ";2;", ";2,5;")},
     "a:4: duration_us '2,5' and '1.25' on line 3 use different"},
    {"ThousandsInSeq",
     {replaced(kClean, "7,11,", "7,11.000,")},
     "a:3: seq '11.000' is not a whole number"},
    {"NegativeDuration",
     {replaced(kClean, "1.25", "-1")},
     "a:3: duration_us '-1' is not a duration"},
    {"NegativeDepth",
     {replaced(kClean, "808,1", "808,-1")},
     "a:2: depth '-1' is not between 0 and"},
    {"OpenQuote", {replaced(kClean, "IO", "\"IO")}, "a:3: a quote opens here and never closes"},
    {"TextAfterQuote", {replaced(kClean, "IO", "\"I\"O")}, "a:3: text follows a closing quote"},
    {"LongLine",
     {kClean + std::string(kTraceLineBytesMax + 1, 'x')},
     "a:5: the line is longer than the limit of 65536"},
    {"LongName",
     {replaced(kClean, "tuple", std::string(kTraceNameBytesMax + 1, 'x'))},
     "a:4: the name 'xxx"},
    {"LongTitle",
     {replaced(std::string(kTraceTitleLinesMax + 1, '\n'), "\n", "x\n") + kClean},
     "a:101: no trace within 100 lines"},
    {"DurationsOverflow",
     {kHeader + "1,1,1,IO,A,4e15,0,0\n1,2,1,IO,A,4e15,0,0\n"},
     "a:3: the durations add up to more than"},
};

using AcceptedForm = testing::TestWithParam<FormCase>;
using RefusedForm = testing::TestWithParam<FormCase>;

TEST_P(AcceptedForm, GivesTheCleanRows) {
  for (const size_t chunk_bytes : {SIZE_MAX, size_t{1}, size_t{7}}) {
    EXPECT_EQ(read_files(GetParam().files, chunk_bytes), GetParam().expected) << chunk_bytes;
  }
}

TEST_P(RefusedForm, NamesTheCause) {
  const std::string& expected = GetParam().expected;
  for (const size_t chunk_bytes : {SIZE_MAX, size_t{1}}) {
    EXPECT_EQ(read_files(GetParam().files, chunk_bytes).substr(0, expected.size()), expected);
  }
}

INSTANTIATE_TEST_SUITE_P(TraceFile, AcceptedForm, testing::ValuesIn(kAcceptedForms),
                         form_case_name);
INSTANTIATE_TEST_SUITE_P(TraceFile, RefusedForm, testing::ValuesIn(kRefusedForms), form_case_name);

TEST(TraceFile, ReadsNumbersOfEveryLengthAndRefusesAStrayByteAnywhere) {
  const auto seq_of = [](const std::string& text) {
    return parse_trace(kClean + "9," + text + ",1,IO,DataFileRead,1,0,0\n", "t")
        .backends.back()
        .rows.at(0)
        .seq;
  };
  for (size_t length = 1; length <= 19; ++length) {
    const std::string digits = std::string("9081726354453627189").substr(0, length);
    EXPECT_EQ(seq_of(digits), std::stoll(digits));
    EXPECT_EQ(seq_of('-' + digits), -std::stoll(digits));
    for (size_t place = 0; place + 1 < length; ++place) {
      for (const char stray : {'/', ':', '?', '@', 'p', '\xb9'}) {
        std::string damaged = digits;
        damaged[place] = stray;
        EXPECT_THROW(seq_of(damaged), InputError) << damaged;
      }
    }
  }
}

TEST(TraceFile, RefusesTooManyBackends) {
  std::string text = kHeader;
  for (size_t pid = 0; pid <= kTraceBackendsMax; ++pid)
    text += std::to_string(pid) + ",1,1,IO,A,1,0,0\n";
  EXPECT_EQ(read_files({text}), "a:262146: more than the limit of 262144 backends");
}

TEST(TraceFile, ConvertsUtf16BeyondTheBasicPlaneAndReplacesHalfAPair) {
  const std::string head = as_utf16(kHeader + "1,1,1,Extension,", true);
  const std::string tail = as_utf16(",1,0,0\n", true).substr(2);
  const std::string row = kHeader + "1,1,1,Extension,NAME,1,0,0\n";
  const std::string whole = head + "\x3d\xd8\x18\xdc" + tail;
  const std::string half = head + "\x3d\xd8" + tail;
  for (const size_t chunk_bytes : {SIZE_MAX, size_t{1}}) {
    EXPECT_EQ(read_files({whole}, chunk_bytes), replaced(row, "NAME", "\U0001F418"));
    EXPECT_EQ(read_files({half}, chunk_bytes), replaced(row, "NAME", "\uFFFD"));
  }
}

}  // namespace
}  // namespace waitlab
