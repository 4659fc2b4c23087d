\echo Use "CREATE EXTENSION wait_tracer" to load this file. \quit

-- Statistics. A null pid means every process.

CREATE FUNCTION pg_stat_get_wait_event_timing(
    INOUT pid integer DEFAULT NULL, OUT backend_type text, OUT procnumber integer,
    OUT wait_event_type text, OUT wait_event text, OUT calls bigint, OUT total_time_ms float8,
    OUT avg_time_us float8, OUT max_time_us float8, OUT histogram bigint[])
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE c;

CREATE VIEW pg_stat_wait_event_timing AS SELECT * FROM pg_stat_get_wait_event_timing(NULL);

-- A null pid means the caller.
CREATE FUNCTION pg_stat_reset_wait_event_timing(pid integer DEFAULT NULL)
RETURNS void AS 'MODULE_PATHNAME' LANGUAGE c;

-- Traces

CREATE FUNCTION pg_get_wait_event_trace(
    procnumber integer, OUT owner_pid integer, OUT seq bigint, OUT timestamp_ns bigint,
    OUT wait_event_type text, OUT wait_event text, OUT duration_us float8, OUT query_id bigint,
    OUT depth integer)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE c STRICT;

CREATE FUNCTION wait_tracer_procnumber() RETURNS integer AS 'MODULE_PATHNAME' LANGUAGE c;

-- Until this backend traces, its slot may hold the ring of one that has exited.
CREATE VIEW pg_backend_wait_event_trace AS
SELECT seq, timestamp_ns, wait_event_type, wait_event, duration_us, query_id, depth
FROM pg_get_wait_event_trace(wait_tracer_procnumber())
WHERE owner_pid = pg_backend_pid();

-- Attribution. The first function gives each wait its account, and the second adds them up.

CREATE FUNCTION wait_tracer_charges(
    procnumber integer, OUT seq bigint, OUT account bigint, OUT bucket text,
    OUT statement_seq bigint, OUT query_id bigint, OUT phase text, OUT wait_event_type text,
    OUT wait_event text, OUT duration_us float8)
RETURNS SETOF record AS 'MODULE_PATHNAME' LANGUAGE c STRICT;

CREATE FUNCTION pg_wait_event_trace_by_statement(procnumber integer)
RETURNS TABLE (bucket text, statement_seq bigint, query_id bigint, phase text,
               wait_event_type text, wait_event text, calls bigint, total_time_us float8)
LANGUAGE sql STRICT
BEGIN ATOMIC
    SELECT bucket, statement_seq, query_id, phase, wait_event_type, wait_event,
           count(*), sum(duration_us)
    FROM wait_tracer_charges(procnumber)
    GROUP BY account, bucket, statement_seq, query_id, phase, wait_event_type, wait_event
    ORDER BY min(seq);
END;

-- Monitoring roles may read. Only a superuser may reset, unless that is granted.

REVOKE ALL ON FUNCTION pg_stat_get_wait_event_timing, pg_stat_reset_wait_event_timing,
    pg_get_wait_event_trace, wait_tracer_charges, pg_wait_event_trace_by_statement FROM PUBLIC;

GRANT EXECUTE ON FUNCTION pg_stat_get_wait_event_timing, pg_get_wait_event_trace,
    wait_tracer_charges, pg_wait_event_trace_by_statement TO pg_read_all_stats;

GRANT SELECT ON pg_stat_wait_event_timing, pg_backend_wait_event_trace TO pg_read_all_stats;
