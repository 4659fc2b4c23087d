#include "sim/live/staging/staging.h"

namespace waitlab::sim::live {
namespace {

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
  // For a VACUUM that must get in no other client's way.
  for (uint32_t client = 0; client < kClientsMax; ++client) {
    sql += "CREATE SCHEMA client" + std::to_string(client) + " CREATE TABLE own ();";
  }
  return sql;
}

}  // namespace

void prepare_for_staging(Preparation& preparation) {
  preparation.preloads.insert(preparation.preloads.begin(), "waitlab_stager");
  // Each of these would add waits or statements that no scenario states.
  preparation.settings.insert(preparation.settings.begin(),
                              {{"compute_query_id", "off"},
                               {"max_prepared_transactions", "4"},
                               {"max_worker_processes", std::to_string(stager::kWorkerLivesMax)},
                               {"parallel_leader_participation", "off"},
                               {"plan_cache_mode", "force_generic_plan"},
                               {"wal_buffers", "1MB"}});
  // So would the first reading of rows that the setup has just written.
  preparation.setup.insert(preparation.setup.end(), {staging_schema(), "VACUUM"});
  preparation.connected_count = 0;
}

void StagingOptions::find_oids(Rig& rig, const Preparation& preparation) {
  for (const Row& row : rig.query(preparation, R"(
           SELECT typname, oid FROM pg_type WHERE typnamespace = 'public'::regnamespace UNION ALL
           SELECT proname, oid FROM pg_proc WHERE pronamespace = 'public'::regnamespace)")) {
    oids[row.at(0)] = static_cast<uint32_t>(std::stoul(row.at(1)));
  }
}

}  // namespace waitlab::sim::live
