// Which lines of an extension no run reached.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/live/build/extension.h"

namespace waitlab::sim::live {

struct FileCoverage {
  std::string file;                 // Relative to the extension's folder.
  uint32_t line_count = 0;          // Of those that were compiled to code.
  std::vector<uint32_t> unreached;  // Ascending.

  // Such as "12-15, 40".
  std::string unreached_ranges() const;
};

// `reached` has the return addresses of the library's calls to __sanitizer_cov_trace_pc, as offsets
// from where it is loaded, in any order. The result is in order of file name.
std::vector<FileCoverage> line_coverage(const BuiltExtension& extension,
                                        std::span<const uint64_t> reached);

}  // namespace waitlab::sim::live
