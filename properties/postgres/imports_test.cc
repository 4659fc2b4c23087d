// Redirects this test's own calls, as pg_waitlab does the server's.
#include "hooks/postgres/imports.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <set>

#include "hooks/postgres/blocking_calls.h"

namespace waitlab::postgres {
namespace {

pid_t pretend_parent() { return -7; }

TEST(Imports, ARefusalNamesTheSymbolAndChangesNothing) {
  void* originals[2] = {};
  const std::array imports = {
      Import{"getppid", reinterpret_cast<void*>(pretend_parent), &originals[0], true},
      Import{"never_imported", reinterpret_cast<void*>(pretend_parent), &originals[1], true}};
  const Refusal refusal = redirect_imports(imports);
  ASSERT_NE(refusal.reason, nullptr);
  EXPECT_GE(getppid(), 0);
#if defined(__x86_64__)
  EXPECT_STREQ(refusal.symbol, "never_imported");
#endif
}

#if defined(__x86_64__)
TEST(Imports, CallsReachTheReplacementAndTheOriginalStillWorks) {
  void* original = nullptr;
  void* absent = nullptr;
  const std::array imports = {
      Import{"getppid", reinterpret_cast<void*>(pretend_parent), &original, true},
      Import{"never_imported", reinterpret_cast<void*>(pretend_parent), &absent, false}};
  ASSERT_EQ(redirect_imports(imports).reason, nullptr);
  EXPECT_GE(reinterpret_cast<pid_t (*)()>(original)(), 0);
  // This also shows that calling the original did not bind the entry again.
  EXPECT_EQ(getppid(), -7);
  redirect_imports(std::array{Import{"getppid", original, &absent, true}});
}

[[gnu::noinline]] int own_function() { return 1; }
int own_replacement() { return 2; }

TEST(Imports, TheExecutablesOwnCallsCanBeRedirected) {
  int (*volatile original)() = own_function;
  ASSERT_EQ(
      redirect_calls(reinterpret_cast<void*>(original), reinterpret_cast<void*>(own_replacement))
          .reason,
      nullptr);
  EXPECT_EQ(own_function(), 2);
  EXPECT_EQ(original(), 1);
}
#endif

TEST(BlockingCalls, AServerNeedsSomeFormOfEach) {
  std::set<std::string_view> meson = {"epoll_wait", "sem_wait",    "read",      "write",
                                      "pread64",    "pwrite64",    "pwritev64", "fsync",
                                      "fdatasync",  "ftruncate64", "nanosleep"};
  const auto is_imported = [&](std::string_view symbol) { return meson.contains(symbol); };
  EXPECT_EQ(uncovered_purpose(is_imported), "");
  meson.erase("pwrite64");
  EXPECT_EQ(uncovered_purpose(is_imported), "pwrite");
}

}  // namespace
}  // namespace waitlab::postgres
