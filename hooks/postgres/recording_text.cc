#include "hooks/postgres/recording_text.h"

#include <charconv>

#include "hooks/postgres/sql_support.h"

namespace waitlab::postgres {

RecordingText::RecordingText() {
  initStringInfo(&text_);
  HASHCTL control = {
      .keysize = sizeof(int32_t), .entrysize = sizeof(Numbering), .hcxt = CurrentMemoryContext};
  numberings_ =
      hash_create("pg_waitlab pids", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
}

void RecordingText::add(std::string_view lines) {
  appendBinaryStringInfoNT(&text_, lines.data(), static_cast<int>(lines.size()));
}

void RecordingText::add_records(Ring ring, std::span<const waitlab_record> records) {
  if (records.empty()) return;
  bool found = false;
  auto& numbering =
      *static_cast<Numbering*>(hash_search(numberings_, &ring.pid, HASH_ENTER, &found));
  if (!found || numbering.slot != ring.slot || numbering.ring_id != ring.id) {
    numbering = {ring.pid, ring.slot, ring.id, found ? numbering.next_seq : 0};
  }
  for (const waitlab_record& it : records) {
    Record record = {RecordKind{it.kind}, Scope{it.scope}, it.detail,
                     it.timestamp_ns,     it.value,        it.link};
    if (record.link != kNoLink) record.link += numbering.offset;
    if (record.kind == RecordKind::kWorkerStart && record.value != kNoLink) {
      record.value += offset_of(static_cast<int32_t>(record.detail));
    }
    add_row(ring.pid, static_cast<int64_t>(it.position) + numbering.offset, record);
  }
  numbering.next_seq = static_cast<int64_t>(records.back().position) + numbering.offset + 1;
}

void RecordingText::add_unfinished_wait(int32_t pid, const Record& wait) {
  Record record = wait;
  if (record.link != kNoLink) record.link += offset_of(pid);
  add_row(pid, std::nullopt, record);
}

Datum RecordingText::take() {
  // A bytea is laid out as a text is.
  const text* bytes = cstring_to_text_with_len(text_.data, text_.len);
  resetStringInfo(&text_);
  return PointerGetDatum(bytes);
}

int64_t RecordingText::offset_of(int32_t pid) const {
  const auto* numbering =
      static_cast<Numbering*>(hash_search(numberings_, &pid, HASH_FIND, nullptr));
  return numbering != nullptr ? numbering->offset : 0;
}

void RecordingText::add_row(int32_t pid, std::optional<int64_t> seq, const Record& record) {
  const bool is_wait = record.kind == RecordKind::kWait;
  const WaitName name = record_name(record.kind, record.detail);
  add_number(pid, ',');
  seq ? add_number(*seq, ',') : add(",");
  add_number(record.timestamp_ns, ',');
  add_name(name.type);
  add_name(name.event);
  if (is_wait) {
    appendStringInfo(&text_, INT64_FORMAT ".%03d,0,0,", record.value / 1000,
                     static_cast<int>(record.value % 1000));
  } else {
    add("0,");
    add_number(record.value, ',');
    add_number(record.detail, ',');
  }
  add_name(scope_name(record.scope));
  record.link != kNoLink ? add_number(record.link, '\n') : add("\n");
}

void RecordingText::add_number(int64_t number, char end) {
  std::array<char, 21> digits;
  char* last = std::to_chars(digits.begin(), digits.end() - 1, number).ptr;
  *last = end;
  add({digits.data(), last + 1});
}

// An extension may give its waits any name.
void RecordingText::add_name(std::string_view name) {
  const auto is_plain = [](char it) { return it >= ' ' && it != ',' && it != '"'; };
  const bool is_formula = name.find_first_of("=+-@") == 0;
  if (!is_formula && std::ranges::all_of(name, is_plain)) {
    add(name);
    return add(",");
  }
  add(is_formula ? "\"'" : "\"");
  for (const char& character : name)
    add(character == '"' ? "\"\"" : std::string_view(&character, 1));
  add("\",");
}

}  // namespace waitlab::postgres
