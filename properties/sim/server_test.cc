// Contention in the server model, and the exact rule at its limits.
#include <gtest/gtest.h>

#include "properties/sim/simulated.h"

namespace waitlab::sim {
namespace {

std::string repeated(const std::string& lines, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    std::string numbered = lines;
    for (size_t at = 0; (at = numbered.find('$')) != std::string::npos;)
      numbered.replace(at, 1, std::to_string(i));
    text += numbered;
  }
  return text;
}

TEST(Contention, WaitersForARowQueueBehindTheFirst) {
  const Simulated it(
      "statement u update\n execute lock-row t 1\n"
      "client a\n query begin u\n pause 10ms\n query commit\n"
      "client b\n pause 1ms\n query u\nclient c\n pause 2ms\n query u\n");
  EXPECT_TRUE(it.did(1, "XR{ ~Lock:transactionid }"));
  EXPECT_TRUE(it.did(2, "XR{ ~Lock:tuple ~Lock:transactionid }"));
}

TEST(Contention, ADeadlockFailsTheFirstToCheckAndFreesTheOther) {
  const Simulated it(
      "statement x update\n execute lock-row t 1\nstatement y update\n execute lock-row t 2\n"
      "client a\n query begin x\n pause 2ms\n query y commit\n"
      "client b\n query begin y\n pause 3ms\n query x commit\n");
  EXPECT_TRUE(it.did(0, "<E:40P01"));
  EXPECT_TRUE(it.did(1, "~WalSync COMMIT"));
}

TEST(Contention, OneFlushServesEveryoneWhoQueuedForIt) {
  const Simulated it(
      "statement u update\nclient a\n query u\n"
      "client b\n pause 100us\n query u\nclient c\n pause 200us\n query u\n");
  EXPECT_TRUE(it.did(1, "PRE ~LWLock:WALWrite ~WalWrite ~WalSync COMMIT"));
  EXPECT_TRUE(it.did(2, "PRE ~LWLock:WALWrite*2 COMMIT"));
}

// Past its tables' sizes the recorder may cause unknown answers, but never wrong ones.
TEST(ExactRuleLimits, UnexecutedStatements) {
  for (const int count : {256, 300}) {
    const Simulated it("statement s select\n parse Lock:relation 1ms\nclient c\n" +
                       repeated(" parse s$ s\n", count) +
                       repeated(" bind s$\n execute\n sync\n", count));
    const Scorecard verdict = it.judge().score(exact_rule());
    EXPECT_EQ(verdict.wrong_ns, 0);
    EXPECT_EQ(verdict.unknown_ns, (count - 256) * 1'000'000);
  }
}

TEST(ExactRuleLimits, OpenPortals) {
  for (const int count : {64, 70}) {
    const Simulated it(
        "statement s select\n parse Lock:relation 1ms\n execute IO:DataFileRead 1ms\n"
        " cleanup IO:BuffileTruncate 1ms\nclient c\n" +
        repeated(" parse s$ s\n bind s$ as p$\n", count) + repeated(" execute p$\n", count) +
        " sync\n");
    const Scorecard verdict = it.judge().score(exact_rule());
    EXPECT_EQ(verdict.wrong_ns, 0);
    EXPECT_EQ(verdict.unknown_ns == 0, count == 64);
  }
}

TEST(ExactRuleLimits, ALongTransactionThatReusesItsPortalIsFullyAttributed) {
  const Simulated it(
      "statement u update\n execute IO:DataFileRead 1ms\nclient c\n query begin\n parse a u\n" +
      repeated(" bind a\n execute\n sync\n", 500));
  const Scorecard verdict = it.judge().score(exact_rule());
  EXPECT_EQ(verdict.wrong_ns + verdict.unknown_ns, 0);
}

// pgbench's TPC-B in prepared mode, with no lock or data waits, which would only flatter the ratio.
TEST(ExactRuleCost, ItsMarkersAddUnderThreeQuartersToAPreparedTpcbTransaction) {
  const auto count_records = [](int transaction_count) {
    std::string text = "statement u update\nstatement s select\nclient c\n";
    std::string transaction;
    int number = 0;
    for (const char* statement : {"begin", "u", "s", "u", "u", "u", "commit"}) {
      const std::string name = 'p' + std::to_string(++number);
      text += " parse " + name + ' ' + statement + "\n sync\n";
      transaction += " bind " + name + "\n describe\n execute\n sync\n pause 1ms\n";
    }
    const Simulated it(text + repeated(transaction, transaction_count));
    std::pair<int, int> counts;
    for (const Row& row : it.judge().trace().backends[0].rows)
      ++(is_boundary(row.kind) ? counts.second : counts.first);
    return counts;
  };
  const int reference_count = count_records(2).first - count_records(1).first;
  const int added_count = count_records(2).second - count_records(1).second;
  std::cout << added_count << " markers added to " << reference_count << " records\n";
  EXPECT_LE(added_count * 100, reference_count * 75);
}

}  // namespace
}  // namespace waitlab::sim
