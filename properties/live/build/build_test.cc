// Builds small extensions with the real compilers, against the default server's headers.
#include <gtest/gtest.h>

#include <algorithm>
#include <future>
#include <sstream>

#include "hooks/trace/input_error.h"
#include "sim/live/build/control_file.h"
#include "sim/live/build/coverage.h"
#include "sim/live/build/expression.h"
#include "sim/live/build/source_tree.h"
#include "sim/live/build/symboliser.h"
#include "sim/support/child.h"

namespace waitlab::sim::live {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using testing::IsSubstring;

constexpr const char* kSource = R"(#include "postgres.h"
#include "port/atomics.h"
#include "storage/spin.h"
typedef struct { slock_t lock; pg_atomic_uint32 head; int total; } Shared;
extern void add(Shared* shared, int amount);
void add(Shared* shared, int amount) {
  SpinLockAcquire(&shared->lock);
  if (amount > 0) {
    shared->total = amount;
    pg_write_barrier();
  }
  pg_atomic_fetch_add_u32(&shared->head, 1);
  wait_event_end_hook = NULL;
}
)";

class Build : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "waitlab build.XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    options_ = {.folder = root_ / "tiny", .cache = root_ / "cache"};
    write("tiny.c", kSource);
  }
  void TearDown() override { remove_all(root_); }

  void write(const char* name, std::string_view text) const {
    write_contents(options_.folder / name, text);
  }

  std::string failure() const {
    try {
      build_extension(options_);
    } catch (const InputError& error) {
      return error.what();
    }
    return "it was built";
  }

  fs::path root_;
  BuildOptions options_;
};

// The return address of each call to the function of that name.
std::vector<uint64_t> calls_to(const fs::path& library, const std::string& name) {
  std::istringstream listing(run_child({{"objdump", "-d", "--no-show-raw-insn", library}}));
  std::vector<uint64_t> addresses;
  for (std::string line, last; std::getline(listing, line); last = line) {
    if (last.ends_with("<" + name + "@plt>") && last.find("call") != std::string::npos) {
      addresses.push_back(std::stoull(line, nullptr, 16));
    }
  }
  return addresses;
}

class BuildWith : public Build, public testing::WithParamInterface<const char*> {};

TEST_P(BuildWith, EveryAccessCallsTheRuntimeAndHasAPlace) {
  try {
    run_child({{GetParam(), "--version"}});
  } catch (const InputError&) {
    GTEST_SKIP() << GetParam() << " is not installed";
  }
  options_.compiler = GetParam();
  const BuiltExtension built = build_extension(options_);
  const Symboliser symbols(built.library, built.sources);
  const auto place_of = [&](const std::string& callback) {
    const SourcePlace it = symbols.locate(calls_to(built.library, callback).at(0) - 1);
    return it.file + ":" + std::to_string(it.line) + " " + it.function + " " + it.expression;
  };
  EXPECT_EQ(place_of("waitlab_live_spin_lock"), "tiny.c:7 add SpinLockAcquire(&shared->lock)");
  EXPECT_EQ(place_of("__tsan_write4"), "tiny.c:9 add shared->total");
  EXPECT_EQ(place_of("waitlab_live_write_barrier"), "tiny.c:10 add pg_write_barrier()");
  EXPECT_EQ(place_of("__tsan_atomic32_fetch_add"),
            "tiny.c:12 add pg_atomic_fetch_add_u32(&shared->head, 1)");

  std::vector<uint64_t> reached = calls_to(built.library, "__sanitizer_cov_trace_pc");
  EXPECT_EQ(line_coverage(built, reached).at(0).unreached_ranges(), "");
  // The block of the `if` is the one whose callback comes last before its store.
  const uint64_t store = calls_to(built.library, "__tsan_write4").at(0);
  reached.erase(std::ranges::upper_bound(reached, store) - 1);
  EXPECT_PRED_FORMAT2(IsSubstring, "9-10", line_coverage(built, reached).at(0).unreached_ranges());
  EXPECT_EQ(line_coverage(built, reached).at(0).unreached.at(0), 9);
}

INSTANTIATE_TEST_SUITE_P(Compilers, BuildWith, testing::Values("gcc", "clang"));

TEST_F(Build, AMakefileRunsInACopyAndIgnoresOldObjects) {
  write("Makefile",
        "MODULES = tiny\nEXTENSION = little\nDATA_built = little--1.sql\n"
        "ifdef USE_PGXS\nPGXS := $(shell $(PG_CONFIG) --pgxs)\ninclude $(PGXS)\nelse\ninclude "
        "../../absent\nendif\n"
        "little--1.sql: ; echo 'CREATE VIEW answer AS SELECT 42' >$@\n");
  write("little.control", "default_version = '2'\nmodule_pathname = '$libdir/tiny'\n");
  write("little--1--2.sql", "");
  write("tiny.o", "not an object");
  const BuiltExtension built = build_extension(options_);
  EXPECT_EQ(std::distance(fs::directory_iterator(options_.folder), {}), 5);
  EXPECT_EQ(contents_of(options_.folder / "tiny.o"), "not an object");
  EXPECT_EQ(built.install_sql, "CREATE EXTENSION \"little\" CASCADE");
  EXPECT_EQ(built.preloads, Names{"tiny"});

  // pg_config finds its folders as the server does.
  const fs::path programs = install_privately(built, root_).parent_path();
  remove(programs / "pg_config");
  copy_file(built.server.program, programs / "pg_config");
  const fs::path libraries = run_child({{programs / "pg_config", "--pkglibdir"}});
  const fs::path shared_files = run_child({{programs / "pg_config", "--sharedir"}});
  EXPECT_TRUE(exists(libraries / "tiny.so"));
  EXPECT_TRUE(exists(libraries / "plpgsql.so"));
  EXPECT_TRUE(exists(shared_files / "extension/little--1.sql"));
  EXPECT_TRUE(exists(shared_files / "extension/plpgsql.control"));
  EXPECT_FALSE(exists(built.server.libraries / "tiny.so"));
}

TEST_F(Build, TheCacheBuildsOnceAndNoticesEveryChange) {
  write("tiny.c", "int answer(void) { return ANSWER; }");
  const fs::path header = root_ / "answer.h";
  write_contents(header, "#define ANSWER 1");
  options_.flags = {"-include", header};
  auto rival = std::async(std::launch::async, build_extension, options_);
  const bool was_cached = build_extension(options_).was_cached;
  EXPECT_NE(rival.get().was_cached, was_cached);

  last_write_time(header, last_write_time(header) - std::chrono::hours(1));
  EXPECT_FALSE(build_extension(options_).was_cached);
  options_.flags.emplace_back("-O0");
  EXPECT_FALSE(build_extension(options_).was_cached);
  write("tiny.c", "int answer(void) { return -ANSWER; }");
  EXPECT_FALSE(build_extension(options_).was_cached);
  EXPECT_TRUE(build_extension(options_).was_cached);
}

TEST_F(Build, ANewBuildRemovesOnlyEntriesThatHaveLongBeenUnused) {
  const auto entry_for = [&](const std::string& answer) {
    write("tiny.c", "int answer(void) { return " + answer + "; }");
    return options_.cache / build_extension(options_).digest;
  };
  const fs::path unused = entry_for("1");
  const fs::path used_again = entry_for("2");
  const fs::path foreign = options_.cache / "foreign";
  write_contents(foreign / "lock", "");
  for (const fs::path& it : {unused, used_again, foreign}) {
    last_write_time(it / "lock", last_write_time(it / "lock") - std::chrono::days(8));
  }
  entry_for("2");
  entry_for("3");
  EXPECT_FALSE(exists(unused));
  EXPECT_TRUE(exists(used_again));
  EXPECT_TRUE(exists(foreign));
}

TEST_F(Build, AFailureGivesItsCause) {
  write("tiny.c", "int answer(void) { return question; }");
  EXPECT_PRED_FORMAT2(IsSubstring, "tiny.c:1:27: error:", failure());
  write("tiny.c", "extern int question; int answer(void) { return question; }");
  EXPECT_PRED_FORMAT2(IsSubstring, "does not have: question", failure());
  EXPECT_PRED_FORMAT2(IsSubstring, "does not have: question", failure())
      << "a failure must not be cached";
  write("tiny.c", "int answer(void) { return 42; }");
  write("tiny.control", "default_version = 2\nrequires = 'plpgsql, absent'");
  write("tiny--1--2.sql", "");
  EXPECT_PRED_FORMAT2(IsSubstring, "installs its default_version '2'", failure());
  write("tiny--1.sql", "");
  EXPECT_PRED_FORMAT2(IsSubstring, "requires the extension 'absent'", failure());
  remove(options_.folder / "tiny.c");
  EXPECT_PRED_FORMAT2(IsSubstring, "neither a PGXS Makefile nor a C file", failure());
  options_.folder /= "absent";
  EXPECT_PRED_FORMAT2(IsSubstring, "there is no such folder", failure());
}

TEST_F(Build, ALaterServerMustHaveTheWaitHooks) {
  const fs::path server = root_ / "server";
  options_.pg_config = server / "pg_config";
  write_contents(options_.pg_config,
                 "#!/bin/sh\n[ $1 = --version ] && exec echo PostgreSQL 19devel\n"
                 "for option; do dirname \"$0\"; done\n");
  fs::permissions(options_.pg_config, fs::perms::owner_all);
  for (const char* file : {"postgres", "postgres.h"}) write_contents(server / file, "");
  EXPECT_PRED_FORMAT2(IsSubstring, "is of PostgreSQL 19devel", failure());
  write_contents(server / "utils/wait_event.h", "extern hook_type wait_event_begin_hook;");
  EXPECT_TRUE(PgConfig::ask(options_.pg_config).has_wait_hooks);
}

TEST(ControlFile, ReadsTheFormsThatTheServerDoes) {
  const ControlFile control = ControlFile::parse(
      "# requires = 'none'\ncomment = 'it''s # here'\ndefault_version 1.2 # bare\r\n"
      "module_pathname='$libdir/a.b.so'\n  requires = 'one, \"two\"'\n",
      "a.control");
  EXPECT_EQ(control.default_version, "1.2");
  EXPECT_EQ(control.library, "a.b");
  EXPECT_EQ(control.required, (Names{"one", "two"}));
  EXPECT_THROW(ControlFile::parse("comment = 'open", "a.control"), InputError);
}

TEST(Expression, IsTheNameAtTheColumn) {
  // The caret stands before the column.
  const std::pair<std::string, const char*> cases[] = {
      {"x = ring^->head + 1;", "ring->head"},
      {"x = ring->^head + 1;", "ring->head"},
      {"\trows[i + 1].calls ^+= n;", "rows[i + 1].calls"},
      {"if (a^.b == c)", "a.b"},
      {"f(^++count);", "count"},
      {"*copy ^= *cell;", "*copy"},
      {"y = ^*cell;", "*cell"},
      {"((Slot *) p)->pid ^= 0;", "((Slot *) p)->pid"},
      {"  if (a ^|| b)  ", "if (a || b)"},
      {"past the end^", "past the end"}};
  for (auto [line, expected] : cases) {
    const size_t caret = line.find('^');
    EXPECT_EQ(expression_at(line.erase(caret, 1), caret + 1), expected);
  }
}

}  // namespace
}  // namespace waitlab::sim::live
