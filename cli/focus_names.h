// What the command line calls each kind of generated scenario. The fuzz targets have the same
// names.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sim/scenario/generate.h"

namespace waitlab::cli {

inline std::vector<std::string> focus_names() {
  return {"run", "ring", "hooks", "lifecycle", "statistics", "io", "server"};
}

inline sim::Focus focus_named(const std::string& name) {
  const std::vector<std::string> names = focus_names();
  return static_cast<sim::Focus>(std::find(names.begin(), names.end(), name) - names.begin());
}

}  // namespace waitlab::cli
