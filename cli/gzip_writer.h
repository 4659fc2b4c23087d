// Compresses a stream that is written piece by piece.
#pragma once

#include <zlib.h>

#include <array>
#include <new>
#include <ostream>
#include <string_view>

namespace waitlab::cli {

class GzipWriter {
 public:
  explicit GzipWriter(std::ostream& out) : out_(out) {
    constexpr int kGzipWindowBits = 16 + MAX_WBITS;
    // The fastest level, since it may share its machine with the server.
    if (deflateInit2(&stream_, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  GzipWriter(const GzipWriter&) = delete;
  GzipWriter& operator=(const GzipWriter&) = delete;
  ~GzipWriter() { deflateEnd(&stream_); }

  void write(std::string_view bytes) { compress(bytes, Z_NO_FLUSH); }
  void finish() { compress({}, Z_FINISH); }
  [[nodiscard]] uint64_t written_size() const { return stream_.total_out; }

 private:
  void compress(std::string_view bytes, int flush) {
    stream_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream_.avail_in = static_cast<uInt>(bytes.size());
    std::array<char, 1 << 16> buffer;
    do {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = buffer.size();
      deflate(&stream_, flush);
      out_.write(buffer.data(), static_cast<std::streamsize>(buffer.size() - stream_.avail_out));
    } while (stream_.avail_out == 0);
  }

  std::ostream& out_;
  z_stream stream_{};
};

}  // namespace waitlab::cli
