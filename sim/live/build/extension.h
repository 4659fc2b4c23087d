// Builds somebody's extension, as it is, for the live host. Failures are InputErrors.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/live/build/pg_config.h"

namespace waitlab::sim::live {

struct BuildOptions {
  // It has a PGXS or contrib Makefile, or else only C files. It is never written to.
  std::filesystem::path folder;
  std::string pg_config;           // Empty for the default; see PgConfig::ask().
  std::string compiler;            // gcc or clang. Empty for $CC, or else cc.
  std::vector<std::string> flags;  // These come last, so -O0 overrides the server's level.
  std::filesystem::path cache;     // Empty for $XDG_CACHE_HOME/waitlab or ~/.cache/waitlab.
};

struct BuiltExtension {
  std::string name;  // The control file's, or else the library's.
  PgConfig server;
  std::filesystem::path library;  // Instrumented as sim/live/runtime/instrumentation.h asks.
  std::filesystem::path sources;  // The copy of the folder that was compiled.
  std::vector<std::filesystem::path> data_files;  // The control files and SQL scripts.
  // For shared_preload_libraries: those of the extensions that it requires, and then its own.
  std::vector<std::string> preloads;
  // What creates its SQL objects, as one simple query. Empty if it has none.
  std::string install_sql;
  std::string digest;  // Of the folder, its files, the flags, compiler and server.
  bool was_cached = false;
};

// Any number of processes may call this at once, on one cache.
BuiltExtension build_extension(const BuildOptions& options);

// Makes, under `folder`, a private installation of the server that also has the extension, so that
// $libdir and CREATE EXTENSION work as they do after `make install`. Any user can read it.
// Returns the `postgres` program to run.
std::filesystem::path install_privately(const BuiltExtension& extension,
                                        const std::filesystem::path& folder);

}  // namespace waitlab::sim::live
