#include "hooks/attribute/account.h"

#include <array>

namespace waitlab {

std::string_view bucket_name(Bucket bucket) {
  constexpr std::array<std::string_view, 7> kNames = {"",
                                                      "<idle>",
                                                      "<unattributed>",
                                                      "<no-statement>",
                                                      "<idle in transaction>",
                                                      "<background>",
                                                      "<message>"};
  return kNames.at(static_cast<size_t>(bucket));
}

std::string_view phase_name(Phase phase) {
  constexpr std::array<std::string_view, 7> kNames = {"",     "pre",     "statement", "parse",
                                                      "bind", "execute", "commit"};
  return kNames.at(static_cast<size_t>(phase));
}

}  // namespace waitlab
