#include "sim/engine/races.h"

namespace waitlab::sim {

[[gnu::noinline]] bool RaceDetector::is_under_plain(Bytes bytes) const {
  return std::ranges::any_of(plain_,
                             [&](const PlainAccess& it) { return it.bytes.overlap(bytes); });
}

const Site* RaceDetector::unordered_use(ThreadId thread, WordId id, Use use) const {
  for (MomentId at = words_[id].moments[use]; at != kNone; at = moments_[at].next) {
    const Moment& last = moments_[at];
    if (!order_.is_before(last.thread, last.epoch, thread)) return &last.site;
  }
  return nullptr;
}

const Site* RaceDetector::unordered_plain(ThreadId thread, Bytes bytes, bool writes) const {
  for (const PlainAccess& earlier : plain_) {
    if (earlier.bytes.overlap(bytes) && (writes || earlier.writes) &&
        !order_.is_before(earlier.last.thread, earlier.last.epoch, thread)) {
      return &earlier.last.site;
    }
  }
  return nullptr;
}

[[gnu::noinline]] const Site* RaceDetector::rival_of_word_access(ThreadId thread, WordId id,
                                                                 Use use) const {
  const Site* rival = unordered_plain(thread, words_[id].bytes, use == kWritten);
  if (rival != nullptr || use == kRead) return rival;
  return unordered_use(thread, id, use == kWritten ? kPeeked : kWritten);
}

const Site* RaceDetector::plain_access(ThreadId thread, const Operation& access) {
  const bool writes = access.kind == Operation::Kind::kPlainWrite;
  const Bytes bytes = {access.address, access.address + access.size};
  std::erase_if(plain_, [&](const PlainAccess& earlier) {
    return earlier.last.thread == thread && earlier.writes == writes && earlier.bytes == bytes;
  });
  // A thread's own accesses are ordered before it, so this is no rival of itself.
  plain_.push_back({bytes, writes, {thread, order_.epoch(thread), access.site}});
  const Site* rival = unordered_plain(thread, bytes, writes);
  for (WordId id = 0; id < words_.size(); ++id) {
    if (!words_[id].bytes.overlap(bytes)) continue;
    words_[id].is_under_plain = true;
    for (const Use use : {kWritten, kRead, kPeeked}) {
      if (rival == nullptr && (writes || use == kWritten)) rival = unordered_use(thread, id, use);
    }
  }
  return rival;
}

}  // namespace waitlab::sim
