// The parts of a reproducer that are the same for every scenario. They need only Perl's core.
#pragma once

#include <string>
#include <string_view>

namespace waitlab::sim {

// A Perl literal in which nothing is interpolated.
std::string perl_text(std::string_view text);

// `definitions` sets @statements, @clients, @charges, @checks, $ring_size and $wal_buffers.
std::string perl_client(const std::string& definitions);

// `settings` are lines of postgresql.conf. `extension` is the one to load, unless $TRACER names
// one.
std::string perl_tap_test(const std::string& extension, const std::string& settings,
                          bool fills_ring);

}  // namespace waitlab::sim
