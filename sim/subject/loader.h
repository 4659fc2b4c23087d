// Finds the recorder to test.
#pragma once

#include <waitlab/subject.h>

#include <string>

namespace waitlab::sim {

// The subject in a shared library or, for an empty path, the one linked into this program.
// Throws InputError if it is missing, of a later version, or lacks a function that it declares.
waitlab_subject load_subject(const std::string& path);

}  // namespace waitlab::sim
