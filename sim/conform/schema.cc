#include "sim/conform/staging.h"
#include "sim/conform/throwaway_server.h"

namespace waitlab::sim {

std::string staging_schema() {
  std::string sql = R"(
CREATE FUNCTION stage_execute(integer) RETURNS integer AS 'waitlab_stager' LANGUAGE c;
CREATE PROCEDURE stage_call(integer) AS 'waitlab_stager' LANGUAGE c;
CREATE FUNCTION stage_catch_up(integer, integer) RETURNS void AS 'waitlab_stager' LANGUAGE c;

CREATE FUNCTION stage_do(internal) RETURNS void AS 'waitlab_stager' LANGUAGE c;
CREATE FUNCTION unused() RETURNS language_handler AS 'waitlab_stager', 'stage_do' LANGUAGE c;
CREATE LANGUAGE stage HANDLER unused INLINE stage_do;

CREATE TYPE bound;
CREATE FUNCTION stage_bind(cstring) RETURNS bound AS 'waitlab_stager' LANGUAGE c STRICT;
CREATE FUNCTION show(bound) RETURNS cstring AS 'int4out' LANGUAGE internal STRICT;
CREATE TYPE bound (INPUT = stage_bind, OUTPUT = show, LIKE = integer);

CREATE TYPE fed;
CREATE FUNCTION stage_copy_data(cstring) RETURNS fed AS 'waitlab_stager' LANGUAGE c STRICT;
CREATE FUNCTION show(fed) RETURNS cstring AS 'int4out' LANGUAGE internal STRICT;
CREATE TYPE fed (INPUT = stage_copy_data, OUTPUT = show, LIKE = integer);
CREATE UNLOGGED TABLE feed (value fed);

CREATE UNLOGGED TABLE deferred (statement integer);
CREATE FUNCTION stage_deferred() RETURNS trigger AS 'waitlab_stager' LANGUAGE c;
CREATE CONSTRAINT TRIGGER deferred AFTER INSERT ON deferred INITIALLY DEFERRED
  FOR EACH ROW EXECUTE FUNCTION stage_deferred();

CREATE UNLOGGED TABLE sink (value integer);
CREATE UNLOGGED TABLE untouched (value integer);
)";
  sql += "CREATE UNLOGGED TABLE locked AS SELECT generate_series(0, " +
         std::to_string(stager::kLockedRowsMax) + ") AS key;";
  for (uint32_t table = 0; table < stager::kTablesMax; ++table) {
    sql += "CREATE TABLE t" + std::to_string(table) + " ();";
  }
  // For a VACUUM or an ALTER that must get in no other client's way.
  for (uint32_t client = 0; client < ThrowawayServer::kClientsMax; ++client) {
    sql += "CREATE SCHEMA client" + std::to_string(client) + " CREATE TABLE own ();";
  }
  return sql;
}

}  // namespace waitlab::sim
