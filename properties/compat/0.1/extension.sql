-- CREATE EXTENSION runs this. So can psql, for a library that is only on dynamic_library_path.

-- Statistics

CREATE FUNCTION pg_stat_get_wait_event_timing(
  INOUT pid integer DEFAULT NULL, OUT backend_type text, OUT procnumber integer,
  OUT wait_event_type text, OUT wait_event text, OUT calls bigint, OUT total_time_ms float8,
  OUT avg_time_us float8, OUT max_time_us float8, OUT histogram bigint[])
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c PARALLEL RESTRICTED;

CREATE FUNCTION pg_stat_get_wait_event_timing_overflow(
  INOUT pid integer DEFAULT NULL, OUT backend_type text, OUT procnumber integer,
  OUT lwlock_overflow_count bigint, OUT flat_overflow_count bigint, OUT reset_count bigint)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c PARALLEL RESTRICTED;

CREATE VIEW pg_stat_wait_event_timing AS SELECT * FROM pg_stat_get_wait_event_timing(NULL);

CREATE VIEW pg_stat_wait_event_timing_overflow AS
SELECT * FROM pg_stat_get_wait_event_timing_overflow(NULL);

CREATE VIEW pg_wait_event_timing_histogram_buckets AS
SELECT bucket_idx, lower_ns, upper_ns, format('[%s, %s) ns', lower_ns, upper_ns) AS label
FROM generate_series(0, 31) AS bucket_idx,
  LATERAL (SELECT CASE WHEN bucket_idx = 0 THEN 0 ELSE 512::bigint << bucket_idx END,
                  CASE WHEN bucket_idx < 31 THEN 1024::bigint << bucket_idx END)
    AS edges(lower_ns, upper_ns);

CREATE FUNCTION pg_wait_event_tracing_capacity(OUT type text, OUT capacity integer)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_wait_event_tracing_hooks_installed()
RETURNS boolean AS 'pg_waitlab' LANGUAGE c;

-- Lifetime totals

CREATE FUNCTION pg_waitlab_slot_totals(
  OUT wait_event_type text, OUT wait_event text, OUT event_key bigint, OUT calls bigint,
  OUT total_ns bigint)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_waitlab_slot_transactions(
  OUT incarnation bigint, OUT commits bigint, OUT aborts bigint, OUT prepares bigint)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c;

CREATE VIEW pg_stat_wait_event_totals AS
SELECT wait_event_type, wait_event, event_key, sum(calls)::bigint AS calls,
  (sum(total_ns) / 1e6)::float8 AS total_time_ms,
  (sum(total_ns) / 1e3 / sum(calls))::float8 AS avg_time_us
FROM pg_waitlab_slot_totals() GROUP BY wait_event_type, wait_event, event_key;

CREATE VIEW pg_stat_wait_event_totals_info AS
SELECT incarnation, sum(commits)::bigint AS commits, sum(aborts)::bigint AS aborts,
  sum(prepares)::bigint AS prepares
FROM pg_waitlab_slot_transactions() GROUP BY incarnation;

-- Traces

CREATE FUNCTION pg_waitlab_procnumber() RETURNS integer AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_get_wait_event_trace(
  procnumber integer, OUT owner_pid integer, OUT seq bigint, OUT timestamp_ns bigint,
  OUT wait_event_type text, OUT wait_event text, OUT duration_us float8, OUT query_id bigint,
  OUT depth integer, OUT scope text, OUT link bigint)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c STRICT;

-- While this process is not tracing, its slot may still hold a predecessor's ring.
CREATE VIEW pg_backend_wait_event_trace AS
SELECT seq, timestamp_ns, wait_event_type, wait_event, duration_us, query_id, depth, scope, link
FROM pg_get_wait_event_trace(pg_waitlab_procnumber()) WHERE owner_pid = pg_backend_pid();

CREATE FUNCTION pg_wait_event_trace_by_statement(
  procnumber integer, rule text DEFAULT 'exact', OUT bucket text, OUT statement_seq bigint,
  OUT query_id bigint, OUT phase text, OUT wait_event_type text, OUT wait_event text,
  OUT calls bigint, OUT total_time_us float8)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c STRICT;

-- Resets. Each checks its caller's privileges itself.

CREATE FUNCTION pg_stat_reset_wait_event_timing(pid integer DEFAULT NULL)
RETURNS void AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_stat_reset_wait_event_timing_all() RETURNS void AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_stat_reset_wait_event_totals() RETURNS void AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_stat_clear_orphaned_wait_event_rings()
RETURNS bigint AS 'pg_waitlab' LANGUAGE c;

-- Privileges

REVOKE ALL ON FUNCTION pg_waitlab_slot_totals, pg_waitlab_slot_transactions,
  pg_get_wait_event_trace, pg_wait_event_trace_by_statement, pg_stat_reset_wait_event_timing_all,
  pg_stat_reset_wait_event_totals, pg_stat_clear_orphaned_wait_event_rings FROM PUBLIC;

GRANT EXECUTE ON FUNCTION pg_waitlab_slot_totals, pg_waitlab_slot_transactions,
  pg_get_wait_event_trace, pg_wait_event_trace_by_statement TO pg_read_all_stats;

GRANT SELECT ON pg_stat_wait_event_timing, pg_stat_wait_event_timing_overflow,
  pg_stat_wait_event_totals, pg_stat_wait_event_totals_info, pg_backend_wait_event_trace
  TO pg_read_all_stats;

GRANT SELECT ON pg_wait_event_timing_histogram_buckets TO PUBLIC;
