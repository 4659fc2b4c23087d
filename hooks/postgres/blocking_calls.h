// The library calls in which a server blocks. Knows nothing of PostgreSQL's headers.
//
// One call goes by several names. Meson builds with 64-bit file offsets and so imports pread64,
// where Autoconf imports pread; _FORTIFY_SOURCE adds __pread_chk.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace waitlab::postgres {

struct BlockingCall {
  const char* symbol;
  // Every server makes this call under one of the names that share a purpose. Empty if some do not.
  std::string_view purpose = {};
};

inline constexpr auto kBlockingCalls = std::to_array<BlockingCall>({
    {"epoll_wait", "epoll_wait"},
    {"sem_wait", "sem_wait"},
    {"read", "read"},
    {"__read_chk", "read"},
    {"write", "write"},
    {"pread", "pread"},
    {"pread64", "pread"},
    {"__pread_chk", "pread"},
    {"__pread64_chk", "pread"},
    {"pwrite", "pwrite"},
    {"pwrite64", "pwrite"},
    {"pwritev", "pwritev"},
    {"pwritev64", "pwritev"},
    {"fsync", "fsync"},
    {"fdatasync", "fdatasync"},
    {"ftruncate", "ftruncate"},
    {"ftruncate64", "ftruncate"},
    {"select", "select or nanosleep"},
    {"nanosleep", "select or nanosleep"},
    {"preadv"},
    {"preadv64"},
    {"fread"},
    {"__fread_chk"},
    {"fwrite"},
    {"sync_file_range"},
    {"syncfs"},
    {"posix_fallocate"},
    {"posix_fallocate64"},
    {"posix_fadvise"},
    {"posix_fadvise64"},
    {"copy_file_range"},
    {"system"},
    {"io_uring_submit"},
    {"io_uring_wait_cqes"},
});

// A purpose for which the server imports none of our names, so that its waits would vanish. Empty
// if there is none.
template <typename IsImported>
std::string_view uncovered_purpose(IsImported is_imported) {
  for (const BlockingCall& call : kBlockingCalls) {
    const auto covers_it = [&](const BlockingCall& other) {
      return other.purpose == call.purpose && is_imported(other.symbol);
    };
    if (!call.purpose.empty() && std::ranges::none_of(kBlockingCalls, covers_it)) {
      return call.purpose;
    }
  }
  return {};
}

}  // namespace waitlab::postgres
