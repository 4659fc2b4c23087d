// Compression and several files. properties/trace/ covers the forms of the text itself.
#include "cli/files.h"

#include <absl/strings/str_join.h>

#include <filesystem>
#include <fstream>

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
  const std::string packed = cli::read_file(corpus_trace_path("checkout"), SIZE_MAX);
  for (const size_t size : {size_t{100'000}, packed.size() - 4}) {
    EXPECT_TRUE(has_text(read({file("cut.gz", packed.substr(0, size))}),
                         "cut.gz: the gzip data is cut off"));
  }
  EXPECT_TRUE(
      has_text(read({file("mixed.gz", packed + plain_)}), "mixed.gz: the gzip data is damaged"));
}

}  // namespace
}  // namespace waitlab::report
