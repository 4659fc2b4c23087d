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
-- ALTER EXTENSION UPDATE runs this, and CREATE EXTENSION does after 0.1's script. So can psql.
-- It only adds: every object of 0.1 keeps its columns, its privileges and its dependants.

-- Statistics

CREATE OR REPLACE VIEW pg_wait_event_timing_histogram_buckets AS
WITH edges AS (
  -- Each edge is a power of two, which a short label reads as if 1,024 were 1,000.
  SELECT bucket_idx, 512::bigint << bucket_idx AS edge_ns,
    1 << (bucket_idx - 1 - 10 * least((bucket_idx - 1) / 10, 2)) AS amount,
    (ARRAY['us', 'ms', 's'])[1 + least((bucket_idx - 1) / 10, 2)] AS unit
  FROM generate_series(1, 31) AS bucket_idx),
buckets AS (
  SELECT coalesce(low.bucket_idx, 0) AS bucket_idx, coalesce(low.edge_ns, 0) AS lower_ns,
    high.edge_ns AS upper_ns,
    CASE WHEN low IS NULL THEN concat('<', high.amount, high.unit)
         WHEN high IS NULL THEN concat('>=', low.amount, low.unit)
         ELSE concat(low.amount, CASE WHEN low.amount = 512 THEN low.unit END, '-', high.amount,
                     high.unit) END AS short_label
  FROM edges AS low FULL JOIN edges AS high ON high.bucket_idx = low.bucket_idx + 1)
SELECT bucket_idx, lower_ns, upper_ns, format('[%s, %s) ns', lower_ns, upper_ns) AS label, short_label
FROM buckets ORDER BY bucket_idx;

-- Lifetime totals

CREATE FUNCTION pg_waitlab_totals_epoch(
  OUT invalid_ledgers bigint, OUT ledger_slots integer, OUT capturing_backends integer,
  OUT reset_generation bigint, OUT stats_reset timestamptz, OUT reset_scan_start timestamptz)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c;

-- One row for each event, and always one for each kind of overflow.
CREATE FUNCTION pg_waitlab_totals(
  OUT wait_event_type text, OUT wait_event text, OUT event_key bigint, OUT calls bigint,
  OUT total_ns bigint)
RETURNS SETOF record LANGUAGE sql
BEGIN ATOMIC
  SELECT CASE key WHEN -2 THEN '(overflow)' ELSE min(type) END,
    CASE WHEN key < 0 THEN '(overflow)' ELSE min(name) END, key, sum(count)::bigint, sum(ns)::bigint
  FROM (SELECT * FROM pg_waitlab_slot_totals()
        UNION ALL VALUES ('LWLock', NULL, -1, 0, 0), (NULL, NULL, -2, 0, 0))
    AS slots(type, name, key, count, ns)
  GROUP BY key;
END;

CREATE FUNCTION pg_stat_get_wait_event_totals(
  OUT wait_event_type text, OUT wait_event text, OUT event_key bigint, OUT calls bigint,
  OUT total_time_ms float8, OUT avg_time_us float8)
RETURNS SETOF record LANGUAGE sql
BEGIN ATOMIC
  SELECT t.wait_event_type, t.wait_event, t.event_key, t.calls, (t.total_ns / 1e6)::float8,
    (t.total_ns / 1e3 / nullif(t.calls, 0))::float8
  FROM pg_waitlab_totals() AS t;
END;

CREATE FUNCTION pg_stat_get_wait_event_totals_info(
  OUT incarnation text, OUT lwlock_overflow_calls bigint, OUT lwlock_overflow_time_ms float8,
  OUT flat_overflow_calls bigint, OUT flat_overflow_time_ms float8, OUT invalid_ledgers bigint,
  OUT ledger_slots integer, OUT capturing_backends integer, OUT reset_generation bigint,
  OUT stats_reset timestamptz, OUT reset_scan_start timestamptz, OUT xact_commit bigint,
  OUT xact_abort bigint, OUT xact_prepare bigint)
RETURNS SETOF record LANGUAGE sql
BEGIN ATOMIC
  WITH overflow AS (SELECT * FROM pg_stat_get_wait_event_totals() AS t WHERE t.event_key < 0)
  SELECT ends.id::text, lwlock.calls, lwlock.total_time_ms, flat.calls, flat.total_time_ms, epoch.*,
    ends.commits, ends.aborts, ends.prepares
  FROM pg_waitlab_totals_epoch() AS epoch, overflow AS lwlock, overflow AS flat,
    (SELECT t.incarnation AS id, sum(t.commits)::bigint AS commits, sum(t.aborts)::bigint AS aborts,
       sum(t.prepares)::bigint AS prepares
     FROM pg_waitlab_slot_transactions() AS t GROUP BY 1) AS ends
  WHERE lwlock.event_key = -1 AND flat.event_key = -2;
END;

CREATE OR REPLACE VIEW pg_stat_wait_event_totals_info AS
SELECT incarnation::bigint, xact_commit AS commits, xact_abort AS aborts, xact_prepare AS prepares,
  lwlock_overflow_calls, lwlock_overflow_time_ms, flat_overflow_calls, flat_overflow_time_ms,
  invalid_ledgers, ledger_slots, capturing_backends, reset_generation, stats_reset,
  reset_scan_start, xact_commit, xact_abort, xact_prepare
FROM pg_stat_get_wait_event_totals_info();

-- Snapshots of the totals, and differences between them

CREATE FUNCTION pg_wait_event_snapshot() RETURNS jsonb
LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  epoch constant timestamptz := '2000-01-01 00:00:00+00';
  began timestamptz;
  info record;
  totals jsonb;
BEGIN
  LOOP
    began := clock_timestamp();
    SELECT reset_generation INTO info FROM pg_waitlab_totals_epoch();
    SELECT jsonb_build_object('events', coalesce(jsonb_agg(counts || jsonb_build_object(
        'event_key', event_key, 'type', wait_event_type, 'name', wait_event) ORDER BY event_key)
        FILTER (WHERE event_key >= 0), '[]'))
      || jsonb_object_agg(CASE event_key WHEN -1 THEN 'lwlock_overflow' ELSE 'flat_overflow' END, counts)
         FILTER (WHERE event_key < 0)
    INTO totals
    FROM pg_waitlab_totals(), jsonb_build_object('calls', calls, 'total_ns', total_ns) AS counts;
    SELECT totals || jsonb_build_object('incarnation', incarnation::text, 'xact_commit', sum(commits),
      'xact_abort', sum(aborts), 'xact_prepare', sum(prepares))
    INTO totals FROM pg_waitlab_slot_transactions() GROUP BY incarnation;
    EXIT WHEN info.reset_generation = (SELECT reset_generation FROM pg_waitlab_totals_epoch());
  END LOOP;
  RETURN totals || jsonb_build_object('schema_version', 1, 'reset_generation', info.reset_generation,
    'scan_start', (extract(epoch FROM began - epoch) * 1e6)::bigint,
    'scan_end', (extract(epoch FROM clock_timestamp() - epoch) * 1e6)::bigint);
END $$;

CREATE FUNCTION pg_waitlab_snapshot_rows(
  snapshot jsonb, OUT key bigint, OUT type text, OUT name text, OUT calls bigint, OUT total_ns bigint)
RETURNS SETOF record LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
  SELECT * FROM jsonb_to_recordset((snapshot -> 'events')
    || ((snapshot -> 'lwlock_overflow') || '{"event_key": -1, "type": "LWLock", "name": "(overflow)"}')
    || ((snapshot -> 'flat_overflow') || '{"event_key": -2, "type": "(overflow)", "name": "(overflow)"}'))
    AS t(event_key bigint, type text, name text, calls bigint, total_ns bigint);
END;

-- Refuses two snapshots that cannot be compared.
CREATE FUNCTION pg_wait_event_diff_check(a jsonb, b jsonb, OUT interval_s float8, OUT xacts bigint)
LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS $$
DECLARE
  counters constant text[] := '{xact_commit, xact_abort, xact_prepare}';
  problem text;
BEGIN
  problem := CASE
    WHEN EXISTS (SELECT FROM unnest(ARRAY[a, b]) AS it WHERE (
        it @> '{"schema_version": 1, "events": [], "lwlock_overflow": {}, "flat_overflow": {}}'
        AND jsonb_strip_nulls(it) ?& (counters || '{incarnation, reset_generation, scan_start, scan_end}'))
        IS NOT TRUE)
      THEN 'an argument is not a result of pg_wait_event_snapshot()'
    WHEN EXISTS (SELECT FROM (VALUES (1, a), (2, b)) AS given(side, it), pg_waitlab_snapshot_rows(it) AS t
                 GROUP BY side, key
                 HAVING count(*) > 1 OR bool_or(NOT t IS NOT NULL OR calls < 0 OR total_ns < 0))
      THEN 'a snapshot has a damaged or repeated event'
    WHEN a -> 'incarnation' <> b -> 'incarnation' THEN 'the snapshots are of different server incarnations'
    WHEN a -> 'reset_generation' <> b -> 'reset_generation' THEN 'the totals were reset between the snapshots'
    WHEN (b ->> 'scan_start')::bigint < (a ->> 'scan_end')::bigint
      THEN 'the second snapshot began before the first ended'
    WHEN EXISTS (SELECT FROM unnest(counters) AS it WHERE (b ->> it)::bigint < (a ->> it)::bigint)
      OR EXISTS (SELECT FROM pg_waitlab_snapshot_rows(a) AS earlier
                 LEFT JOIN pg_waitlab_snapshot_rows(b) AS later USING (key)
                 WHERE (later.calls >= earlier.calls AND later.total_ns >= earlier.total_ns) IS NOT TRUE)
      THEN 'a total is smaller in the second snapshot'
  END;
  IF problem IS NOT NULL THEN RAISE invalid_parameter_value USING MESSAGE = problem; END IF;
  -- From the middle of one scan to the middle of the other.
  SELECT sum((b ->> it)::bigint - (a ->> it)::bigint) / 2e6 INTO interval_s
  FROM unnest('{scan_start, scan_end}'::text[]) AS it;
  SELECT sum((b ->> it)::bigint - (a ->> it)::bigint) INTO xacts FROM unnest(counters[1:2]) AS it;
END $$;

CREATE FUNCTION pg_wait_event_diff(a jsonb, b jsonb, include_idle boolean DEFAULT false)
RETURNS TABLE (
  event_key bigint, wait_event_type text, wait_event text, waits bigint, wait_time_ms float8,
  ms_per_wait float8, waits_per_xact float8, ms_per_xact float8, interval_s float8, xacts bigint)
LANGUAGE sql
BEGIN ATOMIC
  SELECT pg_wait_event_diff_check(a, b);  -- Even if no row is left to ask for it.
  SELECT key, later.type, later.name, change.calls, change.ms, change.ms / nullif(change.calls, 0),
    change.calls::float8 / nullif(span.xacts, 0), change.ms / nullif(span.xacts, 0),
    span.interval_s, span.xacts
  FROM pg_wait_event_diff_check(a, b) AS span,
    pg_waitlab_snapshot_rows(b) AS later LEFT JOIN pg_waitlab_snapshot_rows(a) AS earlier USING (key),
    LATERAL (SELECT later.calls - coalesce(earlier.calls, 0),
                    ((later.total_ns - coalesce(earlier.total_ns, 0)) / 1e6)::float8) AS change(calls, ms)
  WHERE (change.calls > 0 OR change.ms > 0)
    AND (include_idle OR later.type <> 'Activity' AND (later.type, later.name) <> ('Client', 'ClientRead'))
  ORDER BY key;
END;

CREATE FUNCTION pg_wait_event_report(seconds integer DEFAULT 10, include_idle boolean DEFAULT false)
RETURNS TABLE (
  event_key bigint, wait_event_type text, wait_event text, waits bigint, wait_time_ms float8,
  ms_per_wait float8, waits_per_xact float8, ms_per_xact float8, interval_s float8, xacts bigint)
LANGUAGE plpgsql STRICT SET search_path FROM CURRENT AS $$
DECLARE
  earlier constant jsonb := pg_wait_event_snapshot();
  later jsonb;
  span record;
BEGIN
  IF seconds < 1 THEN RAISE invalid_parameter_value USING MESSAGE = 'a report takes 1 second or more'; END IF;
  PERFORM pg_sleep(seconds);
  later := pg_wait_event_snapshot();
  span := pg_wait_event_diff_check(earlier, later);
  RAISE NOTICE '% transactions in % s', span.xacts, round(span.interval_s::numeric, 3);
  RETURN QUERY SELECT * FROM pg_wait_event_diff(earlier, later, include_idle);
END $$;

-- Traces

CREATE FUNCTION pg_get_backend_wait_event_trace(
  OUT seq bigint, OUT timestamp_ns bigint, OUT wait_event_type text, OUT wait_event text,
  OUT duration_us float8, OUT query_id bigint, OUT depth integer, OUT scope text, OUT link bigint)
RETURNS SETOF record LANGUAGE sql
BEGIN ATOMIC
  SELECT t.seq, t.timestamp_ns, t.wait_event_type, t.wait_event, t.duration_us, t.query_id, t.depth,
    t.scope, t.link
  FROM pg_get_wait_event_trace(pg_waitlab_procnumber()) AS t WHERE t.owner_pid = pg_backend_pid();
END;

CREATE TYPE pg_wait_event_trace_record AS (
  seq bigint, wait_event_type text, wait_event text, duration_us float8, query_id bigint,
  depth integer);

CREATE FUNCTION pg_wait_event_trace_attribute(
  records pg_wait_event_trace_record[], OUT bucket text, OUT statement_seq bigint,
  OUT query_id bigint, OUT phase text, OUT wait_event_type text, OUT wait_event text,
  OUT calls bigint, OUT total_time_us float8)
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c STRICT IMMUTABLE PARALLEL SAFE;

-- Recordings. Their results, joined in order, are the file that `waitlab record` compresses.

CREATE FUNCTION pg_waitlab_recording_begin(with_sql boolean, lease_seconds integer)
RETURNS SETOF bytea AS 'pg_waitlab' LANGUAGE c STRICT;

CREATE FUNCTION pg_waitlab_recording_read() RETURNS SETOF bytea AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_waitlab_recording_end() RETURNS SETOF bytea AS 'pg_waitlab' LANGUAGE c;

-- I/O latency

CREATE FUNCTION pg_waitlab_io_cells(
  OUT backend_type text, OUT object text, OUT context text, OUT io_type text, OUT operations bigint,
  OUT buckets bigint[])
RETURNS SETOF record AS 'pg_waitlab' LANGUAGE c;

CREATE FUNCTION pg_stat_get_io_histogram(
  OUT backend_type text, OUT object text, OUT context text, OUT io_type text,
  OUT bucket_latency_us int4range, OUT bucket_count bigint)
RETURNS SETOF record LANGUAGE sql
BEGIN ATOMIC
  SELECT t.backend_type, t.object, t.context, t.io_type,
    int4range(CASE WHEN number = 1 THEN 0 ELSE 2 << number::integer END,
              CASE WHEN number < cardinality(t.buckets) THEN 4 << number::integer END), count
  FROM pg_waitlab_io_cells() AS t, unnest(t.buckets) WITH ORDINALITY AS bucket(count, number);
END;

CREATE VIEW pg_stat_io_histogram AS SELECT * FROM pg_stat_get_io_histogram();

CREATE FUNCTION pg_stat_reset_io_histogram() RETURNS void AS 'pg_waitlab' LANGUAGE c;

-- Privileges

REVOKE ALL ON FUNCTION pg_waitlab_totals_epoch, pg_waitlab_totals, pg_stat_get_wait_event_totals,
  pg_stat_get_wait_event_totals_info, pg_wait_event_snapshot, pg_wait_event_diff_check,
  pg_wait_event_diff, pg_wait_event_report, pg_get_backend_wait_event_trace,
  pg_waitlab_recording_begin, pg_waitlab_recording_read, pg_waitlab_recording_end,
  pg_stat_reset_io_histogram FROM PUBLIC;

GRANT EXECUTE ON FUNCTION pg_waitlab_totals_epoch, pg_waitlab_totals, pg_stat_get_wait_event_totals,
  pg_stat_get_wait_event_totals_info, pg_wait_event_snapshot, pg_wait_event_diff_check,
  pg_wait_event_diff, pg_wait_event_report, pg_get_backend_wait_event_trace,
  pg_waitlab_recording_begin, pg_waitlab_recording_read, pg_waitlab_recording_end
  TO pg_read_all_stats;

GRANT SELECT ON pg_stat_io_histogram TO PUBLIC;
