#include "cli/campaign_limits.h"
#include "cli/json.h"
#include "cli/table.h"
#include "hooks/trace/duration.h"
#include "hooks/trace/input_error.h"
#include "sim/campaign/hunt.h"
#include "sim/campaign/outside_rule.h"
#include "sim/scenario/generate.h"
#include "sim/scenario/print.h"
#include "sim/subject/loader.h"

namespace waitlab::cli {
namespace {

class HuntCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {.name = "hunt",
            .summary = "Find the distinct ways in which an attribution rule is wrong",
            .examples =
                "waitlab hunt --rule reference --time 30s\n"
                "waitlab hunt --rule exact --exhaustive 4\n"
                "waitlab hunt --rule-command ./my_rule.sh --seeds 1..2000"};
  }

  void declare(Options& options) override {
    options.choice("--rule", {"reference", "exact"}, rule_, "The rule to judge");
    options.text("--rule-command", "COMMAND", rule_command_,
                 "Or a shell command that reads trace CSV and writes attribution CSV");
    limits_.declare(options);
    options.number("--exhaustive", 1, 8, length_,
                   "In place of seeds, every exchange of up to N messages from an alphabet of 16");
    options.choice("--format", {"text", "json"}, format_, "The form of the output");
  }

  ExitStatus run() override {
    if (rule_.empty() == rule_command_.empty())
      throw InputError("give either --rule or --rule-command");
    limits_.start(rule_.empty() ? 2'000 : 100'000);
    sim::Hunter hunter(rule_.empty()      ? sim::outside_rule(rule_command_)
                       : rule_ == "exact" ? sim::exact_rule()
                                          : sim::reference_rule(),
                       sim::load_subject(""));
    const uint64_t total = length_ != 0 ? sim::exchange_count(static_cast<uint32_t>(length_))
                                        : limits_.last_seed() - limits_.first_seed() + 1;
    for (; exchange_count_ < total && limits_.go_on(exchange_count_, "exchange");
         ++exchange_count_) {
      const uint64_t seed = limits_.first_seed() + exchange_count_;
      sim::Choices choices(seed);
      hunter.examine(
          length_ != 0 ? sim::nth_exchange(exchange_count_) : sim::generate_exchange(choices),
          ~seed);
    }
    limits_.clear_progress();
    const std::vector<sim::MistakeClass> classes = hunter.finish();
    format_ == "json" ? print_as_json(hunter, classes) : print_as_text(hunter, classes);
    // Another rule's mistakes are findings. The exact rule promises to have none.
    return rule_ == "exact" && !classes.empty() ? ExitStatus::kCheckFailed : ExitStatus::kSuccess;
  }

 private:
  void print_as_text(const sim::Hunter& hunter,
                     const std::vector<sim::MistakeClass>& classes) const {
    size_t new_count = 0;
    for (const sim::MistakeClass& found : classes) {
      const sim::Mistake& mistake = found.mistake;
      new_count += mistake.known.empty() ? 1 : 0;
      std::cout << mistake.name << " (" << (mistake.known.empty() ? "new" : mistake.known)
                << "), in " << count_of(found.exchange_count, "exchange") << "\n  "
                << mistake.summary << "\n\n";
      const std::string text = sim::print_scenario(found.example);
      for (const std::string_view line : sim::split(text, "\n"))
        std::cout << "    " << line << '\n';
      std::cout << '\n';
    }
    std::cout << count_of(classes.size(), "kind") << " of mistake, " << new_count << " new, in "
              << count_of(exchange_count_, "exchange") << " with "
              << count_of(hunter.wait_count(), "wait") << ": " << format_duration(hunter.wrong_ns())
              << " wrong, " << format_duration(hunter.unknown_ns()) << " unattributed\n";
  }

  void print_as_json(const sim::Hunter& hunter,
                     const std::vector<sim::MistakeClass>& classes) const {
    Json list = Json::array();
    for (const sim::MistakeClass& found : classes) {
      list.push_back({{"name", found.mistake.name},
                      {"known", found.mistake.known.empty() ? Json() : Json(found.mistake.known)},
                      {"summary", found.mistake.summary},
                      {"exchanges", found.exchange_count},
                      {"scenario", sim::print_mistake(found)}});
    }
    print_json({{"exchanges", exchange_count_},
                {"waits", hunter.wait_count()},
                {"wrong_ns", hunter.wrong_ns()},
                {"unknown_ns", hunter.unknown_ns()},
                {"classes", std::move(list)}});
  }

  std::string rule_;
  std::string rule_command_;
  CampaignLimits limits_;
  uint64_t length_ = 0;
  std::string format_ = "text";
  uint64_t exchange_count_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_hunt_command() { return std::make_unique<HuntCommand>(); }

}  // namespace waitlab::cli
