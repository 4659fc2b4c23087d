// Turns a story into a client's lines.
#pragma once

#include "sim/import/repertoire.h"

namespace waitlab::sim::import {

struct ClientSource {
  uint32_t client;
  const Story& story;
  std::span<const uint32_t> statements;  // As the repertoire gave them.
  std::span<const uint32_t> events;      // A code for each name of the trace.
};

// It also tells the repertoire of each stage that the model will come to as it plays those lines.
void write_client(const ClientSource& source, Repertoire& repertoire, Actor& client);

}  // namespace waitlab::sim::import
