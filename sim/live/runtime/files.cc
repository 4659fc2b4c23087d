#include "sim/live/runtime/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <cstdio>
#include <cstdlib>

#include "sim/live/runtime/attach.h"
#include "sim/live/runtime/descriptors.h"
#include "sim/live/runtime/findings.h"
#include "sim/live/runtime/segments.h"
#include "sim/live/runtime/system.h"
#include "sim/live/runtime/undo_log.h"

namespace waitlab::sim::live {
namespace {

constexpr off_t kWholeFile = INT64_MAX;

std::array<char, 1024> last_message;

bool is_random_device(std::string_view path) {
  return path == "/dev/urandom" || path == "/dev/random";
}

// What these hold differs from run to run.
void refuse_system_file(std::string_view path) {
  if (!is_noting_changes()) return;
  if (path.starts_with("/proc/") || path.starts_with("/sys/") || is_random_device(path)) {
    report_fatal(FindingKind::kUnsupported, "{#%u} reads %s", self->thread, path.data());
  }
}

void note_contents_at(const char* path, off_t offset) {
  if (!is_noting_changes()) return;
  const int fd = system_call(SYS_open, path, O_RDONLY);
  note_contents(fd, offset, kWholeFile);
  system_call(SYS_close, fd);
}

int noting_creation(const char* path, int result) {
  if (result >= 0) note_created(path);
  return result;
}

bool is_folder(const char* path) {
  struct stat file = {};
  return lstat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

bool is_empty_folder(const char* path) {
  DIR* folder = opendir(path);
  if (folder == nullptr) return false;
  int entry_count = 0;
  while (readdir(folder) != nullptr) ++entry_count;
  closedir(folder);
  return entry_count == 2;
}

}  // namespace

const char* last_log_message() { return last_message.data(); }

// On this architecture the variable argument arrives as a third one would.
WAITLAB_REPLACE(int, open, (const char* path, int flags, mode_t mode)) {
  enter_runtime();
  if (is_random_device(path)) return make_descriptor({Descriptor::Kind::kRandom});
  refuse_system_file(path);
  const bool is_new = (flags & O_CREAT) != 0 && access(path, F_OK) != 0;
  if (!is_new && (flags & O_TRUNC) != 0) note_contents_at(path, 0);
  const int fd = system_call(SYS_open, path, flags & ~(O_SYNC | O_DSYNC | O_DIRECT), mode);
  return adopt_descriptor(is_new ? noting_creation(path, fd) : fd, {});
}
WAITLAB_ALIAS(open64, open);
WAITLAB_ALIAS(__open_2, open);

// A stream's writes bypass the functions here, so the whole file is saved now.
WAITLAB_REPLACE(FILE*, fopen, (const char* path, const char* mode)) {
  enter_runtime();
  refuse_system_file(path);
  const bool writes = std::strpbrk(mode, "wa+") != nullptr;
  const bool is_new = writes && access(path, F_OK) != 0;
  if (writes && !is_new) note_contents_at(path, 0);
  FILE* stream = WAITLAB_REAL(fopen)(path, mode);
  if (stream != nullptr && is_new) note_created(path);
  return stream;
}
WAITLAB_ALIAS(fopen64, fopen);

WAITLAB_REPLACE(FILE*, fdopen, (int fd, const char* mode)) {
  if (std::strpbrk(mode, "wa+") != nullptr) note_contents(fd, 0, kWholeFile);
  return WAITLAB_REAL(fdopen)(fd, mode);
}

WAITLAB_REPLACE(ssize_t, write, (int fd, const char* bytes, size_t size)) {
  enter_runtime();
  if (fd == STDERR_FILENO) {
    const std::string_view text(bytes, size);
    record({.kind = EntryKind::kLogged}, text);
    last_message[text.copy(last_message.data(), last_message.size() - 1)] = '\0';
    return static_cast<ssize_t>(size);
  }
  if (is_noting_changes()) note_contents(fd, lseek(fd, 0, SEEK_CUR), static_cast<off_t>(size));
  return syscall(SYS_write, fd, bytes, size);
}

WAITLAB_REPLACE(ssize_t, pwrite, (int fd, const void* bytes, size_t size, off_t offset)) {
  note_contents(fd, offset, static_cast<off_t>(size));
  return syscall(SYS_pwrite64, fd, bytes, size, offset);
}
WAITLAB_ALIAS(pwrite64, pwrite);

WAITLAB_REPLACE(ssize_t, pwritev, (int fd, const iovec* parts, int part_count, off_t offset)) {
  size_t size = 0;
  for (const iovec& part : std::span(parts, part_count)) size += part.iov_len;
  note_contents(fd, offset, static_cast<off_t>(size));
  return syscall(SYS_pwritev, fd, parts, part_count, offset, 0L);
}
WAITLAB_ALIAS(pwritev64, pwritev);

WAITLAB_REPLACE(int, ftruncate, (int fd, off_t size)) {
  if (descriptor(fd).kind == Descriptor::Kind::kSegment) {
    const int error = resize_segment(descriptor(fd).which, size);
    return error == 0 ? 0 : fail_with(error);
  }
  note_contents(fd, size, kWholeFile);
  return system_call(SYS_ftruncate, fd, size);
}
WAITLAB_ALIAS(ftruncate64, ftruncate);

WAITLAB_REPLACE(int, truncate, (const char* path, off_t size)) {
  note_contents_at(path, size);
  return system_call(SYS_truncate, path, size);
}
WAITLAB_ALIAS(truncate64, truncate);

WAITLAB_REPLACE(int, posix_fallocate, (int fd, off_t offset, off_t size)) {
  if (descriptor(fd).kind == Descriptor::Kind::kSegment) {
    return resize_segment(descriptor(fd).which, offset + size);
  }
  note_contents(fd, offset, 0);
  return WAITLAB_REAL(posix_fallocate)(fd, offset, size);
}
WAITLAB_ALIAS(posix_fallocate64, posix_fallocate);

WAITLAB_REPLACE(int, unlink, (const char* path)) {
  if (!is_noting_changes() || is_folder(path)) return system_call(SYS_unlink, path);
  return set_aside(path);
}

WAITLAB_REPLACE(int, rmdir, (const char* path)) {
  if (!is_noting_changes() || !is_empty_folder(path)) return system_call(SYS_rmdir, path);
  return set_aside(path);
}

WAITLAB_REPLACE(int, remove, (const char* path)) {
  return is_folder(path) ? replaced_rmdir(path) : replaced_unlink(path);
}

WAITLAB_REPLACE(int, rename, (const char* from, const char* to)) {
  if (is_noting_changes() && access(from, F_OK) == 0 && std::strcmp(from, to) != 0) {
    replaced_remove(to);
  }
  const int result = system_call(SYS_rename, from, to);
  if (result == 0) note_renamed(from, to);
  return result;
}

WAITLAB_REPLACE(int, mkdir, (const char* path, mode_t mode)) {
  return noting_creation(path, system_call(SYS_mkdir, path, mode));
}

WAITLAB_REPLACE(int, link, (const char* target, const char* path)) {
  return noting_creation(path, system_call(SYS_link, target, path));
}

WAITLAB_REPLACE(int, symlink, (const char* target, const char* path)) {
  return noting_creation(path, system_call(SYS_symlink, target, path));
}

WAITLAB_REPLACE(int, fsync, (int /*fd*/)) { return 0; }
WAITLAB_ALIAS(fdatasync, fsync);
WAITLAB_ALIAS(syncfs, fsync);
WAITLAB_ALIAS(sync_file_range, fsync);

}  // namespace waitlab::sim::live
