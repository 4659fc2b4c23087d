// Reads the .spec files of PostgreSQL's isolation tester.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace waitlab::sim {

// The text of the scenarios in which the spec's sessions run concurrently. There is at least one.
//
// A permutation says which steps each session takes, such as its COMMIT and not its ROLLBACK. That
// is kept. It also says how the sessions interleave, and that is left to the search. So
// permutations that differ only in their interleaving make one scenario. `name` is the file's, for
// an InputError.
std::vector<std::string> scenarios_of_spec(std::string_view text, std::string_view name);

}  // namespace waitlab::sim
