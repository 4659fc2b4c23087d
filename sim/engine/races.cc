#include "sim/engine/races.h"

#include <bit>

namespace waitlab::sim {

void RaceDetector::add_word(const Operation& access) {
  const Bytes bytes = {access.address, access.address + access.size};
  const auto covers = [&](const PlainAccess& plain) { return plain.bytes.overlap(bytes); };
  words_.push_back({bytes, std::ranges::any_of(plain_, covers), {}});
  const size_t needed = index_of(static_cast<WordId>(words_.size()), 0);
  if (uses_.size() < needed) uses_.resize(2 * needed);
}

std::optional<Site> RaceDetector::unordered_use(ThreadId thread, WordId id, Use use) const {
  for (ThreadSet users = words_[id].users[use]; users != 0; users &= users - 1) {
    const auto user = static_cast<ThreadId>(std::countr_zero(users));
    const Moment& last = uses_[index_of(id, user)][use];
    if (!order_.is_before(user, last.epoch, thread)) return last.site;
  }
  return std::nullopt;
}

std::optional<Site> RaceDetector::unordered_plain(ThreadId thread, Bytes bytes, bool writes) const {
  for (const PlainAccess& earlier : plain_) {
    if (earlier.bytes.overlap(bytes) && (writes || earlier.writes) &&
        !order_.is_before(earlier.thread, earlier.last.epoch, thread)) {
      return earlier.last.site;
    }
  }
  return std::nullopt;
}

std::optional<Site> RaceDetector::rival_of_word_access(ThreadId thread, WordId id, Use use) const {
  const std::optional<Site> rival = unordered_plain(thread, words_[id].bytes, use == kWritten);
  if (rival || use == kRead) return rival;
  return unordered_use(thread, id, use == kWritten ? kPeeked : kWritten);
}

std::optional<Site> RaceDetector::plain_access(ThreadId thread, const Operation& access) {
  const bool writes = access.kind == Operation::Kind::kPlainWrite;
  const Bytes bytes = {access.address, access.address + access.size};
  std::optional<Site> rival = unordered_plain(thread, bytes, writes);
  for (WordId id = 0; id < words_.size(); ++id) {
    if (!words_[id].bytes.overlap(bytes)) continue;
    words_[id].is_under_plain = true;
    for (const Use use : {kWritten, kRead, kPeeked}) {
      if (!rival && (writes || use == kWritten)) rival = unordered_use(thread, id, use);
    }
  }
  std::erase_if(plain_, [&](const PlainAccess& earlier) {
    return earlier.thread == thread && earlier.writes == writes && earlier.bytes == bytes;
  });
  plain_.push_back({bytes, thread, writes, {order_.epoch(thread), access.site}});
  return rival;
}

}  // namespace waitlab::sim
