// Bytes that are written once and read later: in memory while they are few, and after that in a
// temporary file that has no name, so that nothing is left behind however the program ends.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace waitlab {

class SpillFile {
 public:
  explicit SpillFile(size_t memory_bytes_max) : memory_bytes_max_(memory_bytes_max) {}
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  // Both throw InputError if the temporary folder lets them down.
  void append(std::string_view bytes);
  // REQUIRES: these bytes were appended.
  void read(uint64_t offset, size_t size, char* out) const;

  [[nodiscard]] uint64_t size() const { return file_size_ + tail_.size(); }

 private:
  void move_tail_to_file();

  const size_t memory_bytes_max_;
  int descriptor_ = -1;
  uint64_t file_size_ = 0;
  std::string tail_;  // What follows the file's bytes.
};

}  // namespace waitlab
