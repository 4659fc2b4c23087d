#include "hooks/trace/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "hooks/trace/input_error.h"

namespace waitlab {
namespace {

std::string temporary_folder() {
  const char* const chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
}

[[noreturn]] void fail_to_spill(std::string_view action) {
  const std::string reason = std::strerror(errno);
  throw InputError(temporary_folder(), 0,
                   "cannot " + std::string(action) + " a temporary file, which a trace this long " +
                       "needs: " + reason + "; set TMPDIR to a folder with room");
}

}  // namespace

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

void SpillFile::append(std::string_view bytes) {
  if (!tail_.empty() && tail_.size() + bytes.size() > memory_bytes_max_) move_tail_to_file();
  // Growing by steps would copy the bytes again and again. Room that is not used costs nothing.
  if (!tail_.empty() && memory_bytes_max_ != SIZE_MAX) {
    tail_.reserve(std::max(tail_.capacity(), memory_bytes_max_));
  }
  tail_.append(bytes);
}

void SpillFile::read(uint64_t offset, size_t size, char* out) const {
  while (size > 0 && offset < file_size_) {
    const ssize_t count = pread(descriptor_, out, size, static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) fail_to_spill("read");
    offset += count;
    out += count;
    size -= count;
  }
  if (size > 0) tail_.copy(out, size, offset - file_size_);
}

void SpillFile::move_tail_to_file() {
  if (descriptor_ < 0) {
    std::string path = temporary_folder() + "/waitlab-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail_to_spill("create");
    unlink(path.c_str());
  }
  for (std::string_view rest = tail_; !rest.empty();) {
    const ssize_t count = write(descriptor_, rest.data(), rest.size());
    if (count < 0 && errno != EINTR) fail_to_spill("write");
    if (count > 0) rest.remove_prefix(count);
  }
  file_size_ += tail_.size();
  tail_.clear();
}

}  // namespace waitlab
