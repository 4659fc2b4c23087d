// Compiles a copy of an extension's folder with instrumentation. Failures are InputErrors.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/live/build/pg_config.h"

namespace waitlab::sim::live {

class InstrumentingCompiler {
 public:
  // An empty `program` means $CC, or else cc.
  InstrumentingCompiler(const std::string& program, const std::vector<std::string>& flags,
                        PgConfig server);

  // Everything besides the sources that decides what build() makes.
  std::string fingerprint() const;

  // Runs the Makefile in `sources`, if it is one for PostgreSQL. Otherwise it links the C files
  // into `library_name`.so. It writes only there and in the new folder `overlay`.
  // The Makefile can read what lies beside the `original` folder, through $(WAITLAB_FOLDER).
  void build(const std::filesystem::path& sources, const std::filesystem::path& original,
             const std::filesystem::path& overlay, const std::string& library_name) const;

  // Refuses a library that is not instrumented, or that the server could not load.
  void check_library(const std::filesystem::path& library) const;

 private:
  std::string program_;
  std::string banner_;
  bool is_clang_ = false;
  PgConfig server_;
  std::vector<std::string> compile_flags_;
  std::vector<std::string> link_flags_;
};

}  // namespace waitlab::sim::live
