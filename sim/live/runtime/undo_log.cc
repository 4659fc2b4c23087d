#include "sim/live/runtime/undo_log.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/processes.h"
#include "sim/live/runtime/system.h"

namespace waitlab::sim::live {
namespace {

constexpr size_t kUndoLogBytes = size_t{1} << 30;
// Beside the data folder, which is where every process of the server works.
constexpr const char* kUndoFolder = "../undo";

using Path = std::array<char, 256>;

struct Change {
  enum class Kind : uint8_t { kContents, kCreated, kRenamed };

  Kind kind;
  const Change* previous;
  Path path;
  Path old_path;
  off_t old_file_size;
  off_t offset;
  size_t size;  // Of the old bytes, which follow.
};

char* undo_bytes;
WAITLAB_LASTING bool is_undo_log_started = false;
WAITLAB_LASTING size_t undo_used_bytes = 0;
WAITLAB_LASTING const Change* last_change = nullptr;

Path as_path(std::string_view text) {
  Path path{};
  if (text.size() >= path.size()) {
    report_fatal(FindingKind::kUnsupported, "{#%u} changes a file whose path has over %zu bytes",
                 self->thread, path.size() - 1);
  }
  text.copy(path.data(), text.size());
  return path;
}

Path path_in_undo_folder(char prefix, uint64_t number) {
  Path path{};
  std::snprintf(path.data(), path.size(), "%s/%c%lu", kUndoFolder, prefix, number);
  return path;
}

Change& add_change(Change change) {
  const size_t whole_size = (sizeof change + change.size + 7) / 8 * 8;
  if (whole_size > kUndoLogBytes - undo_used_bytes) {
    report_fatal(FindingKind::kUnsupported, "the run overwrites more than %zu MB of files",
                 kUndoLogBytes >> 20);
  }
  change.previous = last_change;
  auto* added = new (undo_bytes + undo_used_bytes) Change(change);
  undo_used_bytes += whole_size;
  last_change = added;
  return *added;
}

// The server may have opened it only to write.
ssize_t read_old_bytes(const Path& path, Change& change) {
  const int fd = system_call(SYS_open, path.data(), O_RDONLY);
  const ssize_t size = pread(fd, &change + 1, change.size, change.offset);
  system_call(SYS_close, fd);
  return size;
}

bool undo(const Change& change) {
  const char* path = change.path.data();
  switch (change.kind) {
    case Change::Kind::kCreated:
      return system_call(SYS_unlink, path) == 0 || system_call(SYS_rmdir, path) == 0;
    case Change::Kind::kRenamed: return system_call(SYS_rename, path, change.old_path.data()) == 0;
    case Change::Kind::kContents: break;
  }
  const int fd = system_call(SYS_open, path, O_WRONLY);
  const bool is_done = syscall(SYS_pwrite64, fd, &change + 1, change.size, change.offset) ==
                           static_cast<ssize_t>(change.size) &&
                       (lseek(fd, 0, SEEK_END) == change.old_file_size ||
                        system_call(SYS_ftruncate, fd, change.old_file_size) == 0);
  system_call(SYS_close, fd);
  return is_done;
}

}  // namespace

void map_undo_log() { undo_bytes = map_shared(kUndoLogBytes); }

void start_undo_log() {
  if (system_call(SYS_mkdir, kUndoFolder, 0700) != 0) give_up("cannot make a folder");
  is_undo_log_started = true;
}

bool is_noting_changes() { return is_undo_log_started; }

void note_contents(int fd, off_t offset, off_t size) {
  const KeepErrno keep_errno;
  struct stat file = {};
  if (!is_undo_log_started || fstat(fd, &file) != 0 || !S_ISREG(file.st_mode)) return;
  if (file.st_nlink == 0) return;  // It lost its last name before the snapshot.
  // A second name reaches the file, whatever becomes of the first.
  const Path path = path_in_undo_folder('i', file.st_ino);
  std::array<char, 32> open_file{};
  std::snprintf(open_file.data(), open_file.size(), "/proc/self/fd/%d", fd);
  if (system_call(SYS_linkat, AT_FDCWD, open_file.data(), AT_FDCWD, path.data(),
                  AT_SYMLINK_FOLLOW) == 0) {
    note_created(path.data());
  } else if (errno != EEXIST) {
    report_fatal(FindingKind::kUnsupported, "{#%u} writes to a file outside the cluster",
                 self->thread);
  }
  const auto old_size = static_cast<size_t>(std::clamp<off_t>(file.st_size - offset, 0, size));
  Change& change = add_change({.kind = Change::Kind::kContents,
                               .path = path,
                               .old_file_size = file.st_size,
                               .offset = offset,
                               .size = old_size});
  if (old_size != 0 && read_old_bytes(path, change) != static_cast<ssize_t>(old_size)) {
    give_up("cannot read what a write would replace");
  }
}

void note_created(const char* path) {
  if (is_undo_log_started) add_change({.kind = Change::Kind::kCreated, .path = as_path(path)});
}

void note_renamed(const char* from, const char* to) {
  if (!is_undo_log_started) return;
  add_change({.kind = Change::Kind::kRenamed, .path = as_path(to), .old_path = as_path(from)});
}

int set_aside(const char* path) {
  const Path hidden = path_in_undo_folder('r', undo_used_bytes);
  const Path shown = as_path(path);
  if (system_call(SYS_rename, path, hidden.data()) == 0) {
    note_renamed(shown.data(), hidden.data());
    return 0;
  }
  // The system compares the file systems before it looks for the file.
  if (errno != EXDEV || access(path, F_OK) != 0) return -1;
  report_fatal(FindingKind::kUnsupported, "{#%u} removes %s, which is outside the cluster",
               self->thread, path);
}

void undo_file_changes() {
  for (; last_change != nullptr; last_change = last_change->previous) {
    if (!undo(*last_change)) give_up("cannot undo a change to a file");
  }
  undo_used_bytes = 0;
}

}  // namespace waitlab::sim::live
