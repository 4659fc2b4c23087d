#include "sim/mutate/mutator.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <charconv>

#include "sim/engine/choices.h"
#include "sim/mutate/outline.h"
#include "sim/support/check.h"

namespace waitlab::sim::mutate {
namespace {

struct Swap {
  std::string_view from;
  std::string_view to;
};

// clang-format off
constexpr auto kBinarySwaps = std::to_array<Swap>({
    {"<", "<="},  {"<=", "<"},  {">", ">="},  {">=", ">"},  {"==", "!="},   {"!=", "=="},
    {"+", "-"},   {"-", "+"},   {"*", "/"},   {"/", "*"},   {"%", "/"},     {"&&", "||"},
    {"||", "&&"}, {"&", "|"},   {"|", "&"},   {"^", "|"},   {"<<", ">>"},   {">>", "<<"},
    {"+=", "-="}, {"-=", "+="}, {"*=", "/="}, {"/=", "*="}, {"%=", "/="},   {"&=", "|="},
    {"|=", "&="}, {"^=", "|="}, {"<<=", ">>="}, {">>=", "<<="}});
constexpr auto kUnarySwaps = std::to_array<Swap>({
    {"++", "--"}, {"--", "++"}, {"!", ""}, {"~", ""}, {"-", ""}});
constexpr auto kCallSwaps = std::to_array<Swap>({
    {"min", "max"}, {"max", "min"}, {"Min", "Max"}, {"Max", "Min"}});
constexpr auto kTruthSwaps = std::to_array<Swap>({{"true", "false"}, {"false", "true"}});
// These stand for the ends of names.
constexpr auto kOrderSwaps = std::to_array<Swap>({
    {"consume", "relaxed"}, {"acquire", "relaxed"}, {"release", "relaxed"}, {"acq_rel", "acquire"},
    {"acq_rel", "release"}, {"seq_cst", "acq_rel"}, {"seq_cst", "relaxed"}});
constexpr auto kBarrierSwaps = std::to_array<Swap>({
    {"pg_memory_barrier", "pg_read_barrier"},   {"pg_memory_barrier", "pg_write_barrier"},
    {"pg_read_barrier", "pg_compiler_barrier"}, {"pg_write_barrier", "pg_compiler_barrier"}});
// clang-format on

bool ends_operand(const Token& token) {
  return token.kind == Token::Kind::kPunctuation
             ? token.is({")", "]", "}", "++", "--"})
             : !token.is({"return", "case", "else", "operator", "const", "throw"});
}

class Mutator {
 public:
  Mutator(const std::string& file, std::string_view source, const Tokens& tokens,
          std::vector<Mutant>& mutants)
      : file_(file), source_(source), tokens_(tokens), outline_(tokens), mutants_(mutants) {}

  void mutate() {
    for (size_t index = 0; index < tokens_.size(); ++index) {
      switch (tokens_[index].kind) {
        case Token::Kind::kName: mutate_name(index); break;
        case Token::Kind::kNumber: mutate_number(index); break;
        case Token::Kind::kPunctuation: mutate_operator(index); break;
        case Token::Kind::kText: break;
      }
    }
    for (const Extent statement : outline_.deletable) {
      const bool is_barrier = calls_barrier(statement.first);
      add(is_barrier ? Kind::kBarrier : Kind::kStatement, statement, ";");
    }
  }

 private:
  void mutate_name(size_t index) {
    const Token& token = tokens_[index];
    const Token& next = tokens_[index + 1];
    add_swaps(Kind::kConstant, index, kTruthSwaps);
    add_swaps(Kind::kBarrier, index, kBarrierSwaps);
    if (next.is({"(", "<"}) && tokens_[index + 2].text != ")")
      add_swaps(Kind::kOperator, index, kCallSwaps);
    weaken_order(index);
    if (!token.is({"if", "while"}) || next.text != "(" || next.partner == Token::kNone) return;
    Extent condition = {index + 2, next.partner - 1};
    for (size_t i = condition.first; i < condition.last; i = tokens_.after(i)) {
      if (tokens_[i].text == ";") condition.first = i + 1;
    }
    // A loop that never ends is sure to be found, and slowly.
    if (token.text == "if") add(Kind::kCondition, condition, "1");
    add(Kind::kCondition, condition, "0");
  }

  void weaken_order(size_t index) {
    const std::string name(tokens_[index].text);
    if (absl::StartsWith(name, "pg_atomic_") && absl::StrContains(name, "_membarrier_"))
      add(Kind::kOrder, {index, index}, absl::StrReplaceAll(name, {{"_membarrier_", "_"}}));
    for (const Swap& order : kOrderSwaps) {
      const std::string from(order.from);
      const std::string to(order.to);
      if (name == "memory_order_" + from ||
          (name == from && tokens_[index - 2].text == "memory_order")) {
        add(Kind::kOrder, {index, index}, absl::StrReplaceAll(name, {{from, to}}));
      }
      for (const char* prefix : {"WAITLAB_", "__ATOMIC_"}) {
        if (name == prefix + absl::AsciiStrToUpper(from))
          add(Kind::kOrder, {index, index}, prefix + absl::AsciiStrToUpper(to));
      }
    }
  }

  // One more and one less, in the same base and with the same suffix.
  void mutate_number(size_t index) {
    const std::string text = absl::StrReplaceAll(std::string(tokens_[index].text), {{"'", ""}});
    const bool is_hex = absl::StartsWithIgnoreCase(text, "0x");
    const int base = is_hex ? 16 : text[0] == '0' ? 8 : 10;
    uint64_t value = 0;
    const auto [end, error] =
        std::from_chars(text.data() + (is_hex ? 2 : 0), text.data() + text.size(), value, base);
    const std::string suffix = end;
    if (error != std::errc() || suffix.find_first_not_of("uUlLzZ") != std::string::npos) return;
    for (const uint64_t other : {value + 1, value - 1}) {
      if (value == 0 && other != 1) continue;
      const std::string digits = is_hex
                                     ? "0x" + absl::AsciiStrToUpper(absl::StrCat(absl::Hex(other)))
                                     : std::to_string(other);
      add(Kind::kConstant, {index, index}, digits + suffix);
    }
  }

  void mutate_operator(size_t index) {
    const Token& token = tokens_[index];
    if (token.text == "?") return mutate_choice(index);
    if (tokens_[index - 1].text == "operator") return;
    const bool follows_operand = ends_operand(tokens_[index - 1]);
    const bool subtracts = token.text == "-" && follows_operand;
    const bool declares_destructor = token.text == "~" && outline_.places[index].function.empty();
    if (!subtracts && !declares_destructor) add_swaps(Kind::kOperator, index, kUnarySwaps);
    if (follows_operand && !is_part_of_type(index)) add_swaps(Kind::kOperator, index, kBinarySwaps);
  }

  // As people write them, `T *p`, `T& r` and `list<T>` lack a space that an operator would have.
  [[nodiscard]] bool is_part_of_type(size_t index) const {
    const Token& token = tokens_[index];
    if (tokens_[index - 1].text == ")" && tokens_[index - 2].text == "*") return true;  // A cast.
    const bool has_space_before = tokens_[index - 1].end() != token.offset;
    const bool has_space_after = token.end() != tokens_[index + 1].offset;
    if (token.is({"<", ">", ">>"}))
      return !file_.ends_with(".c") && !(has_space_before && has_space_after);
    return token.is({"*", "&", "&&"}) && (has_space_before != has_space_after ||
                                          tokens_[index + 1].is({")", ",", ">", ">>", "..."}));
  }

  // The condition of `a ? b : c` reaches back to whatever binds less tightly.
  void mutate_choice(size_t question_mark) {
    size_t first = question_mark;
    while (first != 0 && !tokens_[first - 1].is({"(", "[", "{", ";", ",", "?", ":", "return", "=",
                                                 "+=", "-=", "*=", "/=", "|=", "&=", "^="})) {
      first = std::min(first - 1, tokens_[first - 1].partner);
    }
    for (const char* truth : {"1", "0"}) add(Kind::kCondition, {first, question_mark - 1}, truth);
  }

  [[nodiscard]] bool calls_barrier(size_t first) const {
    while (tokens_[first + 1].text == "::") first += 2;
    const std::string_view name = tokens_[first].text;
    return name.ends_with("fence") || name.ends_with("barrier") || name == "__sync_synchronize";
  }

  void add_swaps(Kind kind, size_t index, std::span<const Swap> swaps) {
    for (const Swap& it : swaps) {
      if (tokens_[index].text == it.from) add(kind, {index, index}, std::string(it.to));
    }
  }

  void add(Kind kind, Extent extent, const std::string& new_text) {
    if (extent.first > extent.last || extent.last >= tokens_.size()) return;
    const Token& first = tokens_[extent.first];
    const Outline::Place& place = outline_.places[extent.first];
    const std::string old_text(
        source_.substr(first.offset, tokens_[extent.last].end() - first.offset));
    if (place.is_inert || old_text == new_text) return;
    const Edit tracer = place.statement == Token::kNone
                            ? Edit{first.offset, "", " @ "}
                            : Edit{tokens_[place.statement].offset, "", "__builtin_trap(); "};
    mutants_.push_back({name_of(extent, new_text), file_, first.line, kind,
                        Edit{first.offset, old_text, new_text}, tracer});
  }

  // The lines that the edit touches, as one, marked as `git diff --word-diff` would.
  [[nodiscard]] std::string name_of(Extent extent, const std::string& new_text) const {
    Extent shown = extent;
    while (tokens_[shown.first - 1].line == tokens_[extent.first].line) --shown.first;
    while (tokens_[shown.last + 1].line == tokens_[extent.last].line) ++shown.last;
    const std::string function(outline_.places[extent.first].function);
    std::string name = file_ + (function.empty() ? "" : " ") + function + ':';
    for (size_t index = shown.first; index <= shown.last; ++index) {
      if (index == shown.first || tokens_[index - 1].end() != tokens_[index].offset) name += ' ';
      if (index == extent.first) name += "[-";
      name += tokens_[index].text;
      if (index != extent.last) continue;
      name += new_text.empty() || new_text == ";" ? "-]" : "-]{+" + new_text + "+}";
    }
    std::ranges::replace_if(name, absl::ascii_isspace, ' ');
    return name;
  }

  const std::string& file_;
  const std::string_view source_;
  const Tokens& tokens_;
  const Outline outline_;
  std::vector<Mutant>& mutants_;
};

}  // namespace

std::string Edit::applied_to(std::string source) const {
  WAITLAB_CHECK(source.compare(offset, old_text.size(), old_text) == 0);
  std::string text = new_text;
  // A backslash, so that a macro goes on too.
  for (auto count = std::ranges::count(old_text, '\n'); count > 0; --count) text += " \\\n";
  return source.replace(offset, old_text.size(), text);
}

std::vector<Mutant> mutants_of(const std::string& file, std::string_view source) {
  const LexedFile lexed = lex(source);
  std::vector<Mutant> mutants;
  Mutator(file, source, lexed.code, mutants).mutate();
  for (const Tokens& macro : lexed.macros) Mutator(file, source, macro, mutants).mutate();
  std::ranges::stable_sort(mutants, {}, [](const Mutant& it) { return it.edit.offset; });

  // A function may have the same line twice.
  absl::flat_hash_map<std::string, uint32_t> counts;
  for (Mutant& mutant : mutants) {
    const uint32_t count = ++counts[mutant.name];
    if (count > 1) absl::StrAppend(&mutant.name, " #", count);
  }
  return mutants;
}

std::vector<Mutant> sample_of(std::vector<Mutant> mutants, size_t count, uint64_t seed) {
  if (count >= mutants.size()) return mutants;
  const auto rank_of = [seed](const Mutant& mutant) {
    Digest digest;
    digest.add(seed);
    for (const char letter : mutant.name) digest.add(static_cast<unsigned char>(letter));
    return digest.value();
  };
  std::vector<uint64_t> ranks(mutants.size());
  std::ranges::transform(mutants, ranks.begin(), rank_of);
  std::ranges::sort(ranks);
  std::erase_if(mutants, [&](const Mutant& it) { return rank_of(it) >= ranks[count]; });
  return mutants;
}

}  // namespace waitlab::sim::mutate
