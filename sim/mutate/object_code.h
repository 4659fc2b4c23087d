// Tells whether two builds of a library do the same.
#pragma once

#include <filesystem>
#include <string>

namespace waitlab::sim::mutate {

// All that a loader would take from this library: its code and data, but not what a debugger reads
// or its build id. Throws InputError.
std::string object_code_of(const std::filesystem::path& library);

}  // namespace waitlab::sim::mutate
