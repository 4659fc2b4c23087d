#include "hooks/trace/text_decoder.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

namespace waitlab {

std::string_view TextDecoder::decode(std::string_view bytes) {
  if (!knows_encoding_) bytes = choose_encoding(bytes);
  return convert_line_ends(utf16_ ? convert_utf16(bytes) : bytes);
}

std::string_view TextDecoder::choose_encoding(std::string_view bytes) {
  if (!held_.empty()) bytes = first_chunk_ = std::exchange(held_, {}).append(bytes);
  if (bytes.empty() || bytes == "\xff" || bytes == "\xfe") {
    held_ = bytes;
    return {};
  }
  knows_encoding_ = true;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (converter == reinterpret_cast<iconv_t>(-1)) {
      throw std::system_error(errno, std::generic_category(), "cannot convert from UTF-16");
    }
    utf16_.reset(converter);
  }
  return bytes;
}

std::string_view TextDecoder::convert_utf16(std::string_view bytes) {
  constexpr std::string_view kReplacementCharacter = "\xef\xbf\xbd";
  char* in = held_.append(bytes).data();
  size_t in_left = held_.size();
  utf8_.resize(2 * in_left);  // Two bytes become three at most.
  char* out = utf8_.data();
  size_t out_left = utf8_.size();
  while (iconv(utf16_.get(), &in, &in_left, &out, &out_left) == static_cast<size_t>(-1) &&
         errno == EILSEQ) {
    // Half of a surrogate pair.
    out = std::copy(kReplacementCharacter.begin(), kReplacementCharacter.end(), out);
    out_left -= kReplacementCharacter.size();
    in += 2;
    in_left -= 2;
  }
  held_.erase(0, held_.size() - in_left);
  return {utf8_.data(), utf8_.size() - out_left};
}

std::string_view TextDecoder::convert_line_ends(std::string_view text) {
  if (!after_carriage_return_ && text.find('\r') == std::string_view::npos) return text;
  lines_.clear();
  while (!text.empty()) {
    if (std::exchange(after_carriage_return_, false) && text.starts_with('\n')) {
      text.remove_prefix(1);
    }
    const size_t end = text.find('\r');
    lines_.append(text.substr(0, end));
    if (end == std::string_view::npos) break;
    lines_ += '\n';
    after_carriage_return_ = true;
    text.remove_prefix(end + 1);
  }
  return lines_;
}

}  // namespace waitlab
