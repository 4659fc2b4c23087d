// Compression, several inputs, and outputs that are whole or absent. properties/trace/ covers the
// forms of the text itself.
#include "cli/files.h"

#include <absl/strings/str_join.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "cli/outputs.h"
#include "hooks/trace/input_error.h"
#include "hooks/trace/trace_writer.h"
#include "properties/report/support.h"

namespace waitlab::report {
namespace {

class TraceFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::string file(const std::string& name, const std::string& bytes) const {
    std::ofstream(folder_ + '/' + name) << bytes;
    return folder_ + '/' + name;
  }

  [[nodiscard]] std::string gzipped(std::span<const std::string> lines) const {
    const std::string path = folder_ + "/scratch";
    gzFile packed = gzopen(path.c_str(), "w1");
    gzputs(packed, (absl::StrJoin(lines, "\n") + '\n').c_str());
    gzclose(packed);
    return cli::read_file(path, SIZE_MAX);
  }

  // The trace as CSV, or why it was refused.
  static std::string read(const Words& paths) try {
    std::ostringstream out;
    write_trace_csv(cli::read_traces(paths), out);
    return out.str();
  } catch (const InputError& error) {
    return error.what();
  }

  std::string folder_ = testing::TempDir() + "waitlab-XXXXXX";
  const std::string plain_ = corpus_trace_text("checkout");
  const Words lines_ = lines_of(plain_);
};

TEST_F(TraceFiles, GiveOneTraceHoweverTheyArePackedAndSplit) {
  const std::string expected = read({file("plain.csv", plain_)});
  ASSERT_EQ(lines_of(expected).size(), lines_.size());
  EXPECT_TRUE(read({corpus_trace_path("checkout")}) == expected);

  // Two polls that overlap; the second has no header.
  const std::string first = gzipped(std::span(lines_).first(15'000));
  const std::string second = gzipped(std::span(lines_).last(15'000));
  EXPECT_TRUE(read({file("second.gz", second), file("first.gz", first)}) == expected);
  EXPECT_TRUE(read({file("joined.gz", first + second)}) == expected);
}

TEST_F(TraceFiles, AreRefusedIfTheirCompressionIsDamaged) {
  const std::string packed = gzipped(lines_);
  for (const size_t size : {size_t{100'000}, packed.size() - 4}) {
    EXPECT_TRUE(has_text(read({file("cut.gz", packed.substr(0, size))}),
                         "cut.gz: the gzip data is cut off"));
  }
  EXPECT_TRUE(
      has_text(read({file("mixed.gz", packed + plain_)}), "mixed.gz: the gzip data is damaged"));
}

class Outputs : public TraceFiles {
 protected:
  [[nodiscard]] Words names_in_folder() const {
    Words names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      names.push_back(entry.path().filename());
    }
    return names;
  }

  // Why these two, beside the input in.csv, are refused.
  [[nodiscard]] std::string refusal(const std::string& trace, const std::string& html) const try {
    cli::check_outputs({{"--trace", trace}, {"--html", html}}, {file("in.csv", "")});
    return "";
  } catch (const InputError& error) {
    return error.what();
  }
};

TEST_F(Outputs, AreCompressedIfTheirNameSaysSo) {
  cli::write_file(folder_ + "/x.csv", plain_);
  EXPECT_TRUE(cli::read_file(folder_ + "/x.csv", SIZE_MAX) == plain_);

  const std::string path = folder_ + "/x.csv.gz";
  cli::write_file(path, plain_);
  EXPECT_LT(std::filesystem::file_size(path), plain_.size() / 2);
  EXPECT_TRUE(cli::read_file(path, SIZE_MAX) == plain_);
  EXPECT_TRUE(read({path}) == read({folder_ + "/x.csv"}));
  cli::write_file(folder_ + "/X.CSV.GZ", plain_);
  EXPECT_EQ(std::filesystem::file_size(folder_ + "/X.CSV.GZ"), std::filesystem::file_size(path));
  EXPECT_TRUE(has_text(refusal("x.csv.zst", ""), "the only compression is gzip"));
}

TEST_F(Outputs, MayNotBeOneFileUnderAnyNames) {
  const std::string old = file("old", "");
  std::filesystem::create_symlink(old, folder_ + "/link");
  std::filesystem::create_directory_symlink(folder_, folder_ + "/here");
  std::filesystem::create_symlink("new", folder_ + "/ahead");
  for (const auto& [trace, html] :
       {std::pair("/new", "/new"), std::pair("/ahead", "/new"), std::pair("/new", "/./new"),
        std::pair("/new", "/here/new"), std::pair("/old", "/link")}) {
    EXPECT_TRUE(has_text(refusal(folder_ + trace, folder_ + html),
                         "--trace and --html name the same file"));
  }
  EXPECT_TRUE(has_text(refusal("not-there", "./not-there"), "name the same file"));
  EXPECT_TRUE(has_text(refusal("-", "-"), "only one of --trace and --html"));
  EXPECT_TRUE(has_text(refusal("/dev/stdout", "-"), "only one of --trace and --html"));
  EXPECT_TRUE(has_text(refusal("", folder_ + "/here/in.csv"), "this is an input file"));
  EXPECT_EQ(refusal(old, folder_ + "/new"), "");
  EXPECT_EQ(refusal("/dev/null", "/dev/null"), "");
}

TEST_F(Outputs, GoThroughALinkToAFileThatIsNotThereYet) {
  std::filesystem::create_symlink("new", folder_ + "/link");
  cli::write_file(folder_ + "/link", "text");
  EXPECT_EQ(cli::read_file(folder_ + "/new", SIZE_MAX), "text");
  std::filesystem::create_symlink("loop", folder_ + "/loop");
  EXPECT_THROW(cli::write_file(folder_ + "/loop", "text"), InputError);
}

TEST_F(Outputs, StayAsTheyWereAfterAnErrorOrASignal) {
  const std::string path = file("out", "old");
  const auto fail = [](std::ostream&) { throw InputError("no"); };
  EXPECT_THROW(cli::write_file(path, fail), InputError);
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    const auto interrupt = [&](std::ostream& out) {
      out << plain_;
      std::raise(signal);
    };
    // A test may have been started with the signal ignored.
    EXPECT_EXIT((std::signal(signal, SIG_DFL), cli::write_file(path, interrupt)),
                testing::KilledBySignal(signal), "");
  }
  EXPECT_EQ(names_in_folder(), Words{"out"});
  EXPECT_EQ(cli::read_file(path, SIZE_MAX), "old");
}

TEST_F(Outputs, AreFinishedIfTheCommandCatchesTheSignal) {
  const auto before = std::signal(SIGINT, [](int) {});
  cli::write_file(folder_ + "/out", [](std::ostream& out) { out << std::raise(SIGINT); });
  std::signal(SIGINT, before);
  EXPECT_EQ(cli::read_file(folder_ + "/out", SIZE_MAX), "0");
}

}  // namespace
}  // namespace waitlab::report
