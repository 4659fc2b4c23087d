// A one-line notation for a backend's rows, for tests.
//
//   QS ES EE US UE TC TA I IT SE ER   a marker; "/7" adds a query id and "@1" a depth
//   w l c                       IO:DataFileRead, Lock:tuple, Client:ClientRead; "w5" lasts 5 ns,
//   "w" 1 +5                          5 ns pass outside any wait
//   ..                          two records are lost
#pragma once

#include <map>
#include <sstream>
#include <string>

#include "hooks/trace/trace.h"

namespace waitlab {

inline Trace sketch(const std::string& text) {
  static const std::map<std::string, std::pair<const char*, const char*>> kNames = {
      {"QS", {"Query", "QueryStart"}}, {"ES", {"Query", "ExecStart"}},
      {"EE", {"Query", "ExecEnd"}},    {"US", {"Query", "UtilityStart"}},
      {"UE", {"Query", "UtilityEnd"}}, {"TC", {"Query", "TxnCommit"}},
      {"TA", {"Query", "TxnAbort"}},   {"IT", {"Query", "IdleInTransaction"}},
      {"I", {"Query", "Idle"}},        {"w", {"IO", "DataFileRead"}},
      {"l", {"Lock", "tuple"}},        {"c", {"Client", "ClientRead"}},
      {"SE", {"Query", "SessionEnd"}}, {"ER", {"Query", "ErrorResponse"}}};
  Trace trace;
  trace.backends.push_back({.pid = 1});
  int64_t seq = 0;
  int64_t now_ns = 0;
  std::istringstream words(text);
  for (std::string word; words >> word;) {
    if (word == "..") seq += 2;
    if (word[0] == '+') now_ns += std::stoll(word);
    if (word == ".." || word[0] == '+') continue;

    const size_t suffix = word.find_first_of("/@0123456789");
    const auto& [type, event] = kNames.at(word.substr(0, suffix));
    const auto number_after = [&](char sign) {
      return word.find(sign) == std::string::npos ? 0 : std::stoi(word.substr(word.find(sign) + 1));
    };
    Row row{.seq = seq++, .value = number_after('/'), .depth = number_after('@')};
    row.name = trace.names.intern(type, event);
    row.kind = trace.names[row.name].kind;
    if (row.is_wait())
      row.value = suffix == std::string::npos ? 1 : std::stoll(word.substr(suffix));
    row.timestamp_ns = now_ns += row.duration_ns();
    trace.backends[0].rows.push_back(row);
  }
  return trace;
}

}  // namespace waitlab
