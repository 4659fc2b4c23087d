// Turns addresses in a program or library into places in its source, by its debug information.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct Dwfl;
struct Dwfl_Module;

namespace waitlab::sim::live {

// Whatever is unknown is empty or 0.
struct SourcePlace {
  std::string file;  // Relative to the sources, if it is among them.
  uint32_t line = 0;
  uint32_t column = 0;
  std::string function;
  std::string expression;  // The variable, field or call at that column, such as "ring->head".
};

// A line of the sources, and the address of one instruction that it was compiled to.
struct LineAddress {
  uint64_t offset = 0;
  std::string file;
  uint32_t line = 0;
};

// An offset counts from the address at which the object is loaded, as dladdr() gives it. Pass a
// return address less one, so that it falls within the call.
class Symboliser {
 public:
  // `sources` is empty for an object that we did not build. Throws InputError.
  explicit Symboliser(const std::filesystem::path& object, std::filesystem::path sources = {});

  // One place for each inlined call, innermost first. Never empty.
  std::vector<SourcePlace> frames(uint64_t offset) const;

  // The innermost place in the sources: a pg_atomic_read_u32() is where it was called.
  SourcePlace locate(uint64_t offset) const;

  // Where each statement of the sources begins, in order of address.
  std::vector<LineAddress> statements() const;

 private:
  std::string shorten(const std::string& path) const;
  SourcePlace place(const std::string& path, int line, int column) const;

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_;
  Dwfl_Module* module_ = nullptr;
  std::filesystem::path sources_;
};

}  // namespace waitlab::sim::live
