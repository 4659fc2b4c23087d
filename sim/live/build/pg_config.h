// What a pg_config says about its server. Failures are InputErrors.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace waitlab::sim::live {

struct PgConfig {
  // An empty `program` means the newest packaged server that has its headers, or else the
  // pg_config on PATH. It must be of PostgreSQL 15 to 18, or of a later one with the wait hooks.
  static PgConfig ask(const std::string& program);

  std::filesystem::path program;
  std::string version;  // Such as "15.20".
  uint32_t major = 0;
  std::filesystem::path programs;
  std::filesystem::path headers;
  std::filesystem::path libraries;  // $libdir.
  std::filesystem::path shared_files;
  bool has_wait_hooks = false;  // It calls wait_event_begin_hook and wait_event_end_hook itself.
};

}  // namespace waitlab::sim::live
