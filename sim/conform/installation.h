// A PostgreSQL installation, and our modules for it. Failures are InputErrors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace waitlab::sim {

struct Installation {
  // An empty path means the newest packaged server that can be used, or else the one on PATH.
  static Installation find(const std::string& pg_config);

  // Copies the module that the build made for this installation, or else compiles it now.
  void provide_module(const std::string& name, const std::filesystem::path& folder) const;

  std::string version;  // Such as "15.20".
  uint32_t major = 0;
  std::filesystem::path programs;
  std::filesystem::path headers;
};

// Where the build puts the modules and the extension's script.
std::filesystem::path module_folder();

}  // namespace waitlab::sim
