-- What soak.sh's readers run. Each check raises an error, or counts what it has looked at.
--
-- Only backends with an even pid ever sleep, so a sleep under an odd pid is under the wrong one.
-- A torn record mixes two laps of a ring, and so breaks the order of time or has another kind's
-- fields.

CREATE UNLOGGED TABLE checked (what text, row_count bigint, sleep_count bigint);

CREATE PROCEDURE check_traces() LANGUAGE plpgsql AS $$
DECLARE
  found record;
BEGIN
  WITH records AS (
    SELECT trace.*, lag(timestamp_ns) OVER ring AS previous_ns, lag(seq) OVER ring AS previous_seq
    FROM pg_stat_wait_event_timing_overflow, pg_get_wait_event_trace(procnumber) AS trace
    WINDOW ring AS (PARTITION BY pid ORDER BY seq))
  SELECT count(*) AS row_count, count(*) FILTER (WHERE wait_event = 'PgSleep') AS sleep_count,
    min(records::text) FILTER (
      WHERE wait_event = 'PgSleep' AND owner_pid % 2 = 1
        OR seq = previous_seq OR link > seq OR scope IS NULL
        OR duration_us NOT BETWEEN 0 AND 1e9
        OR timestamp_ns - round(duration_us * 1000)::bigint < previous_ns
        OR wait_event_type = '???' OR wait_event IS NULL OR wait_event LIKE 'unknown%'
        OR depth NOT BETWEEN 0 AND 8 AND wait_event <> 'WorkerStart'
        OR query_id <> 0 AND wait_event ~ '^(Txn|Idle)') AS bad
  INTO found FROM records;
  ASSERT found.bad IS NULL, 'bad record: ' || found.bad;
  INSERT INTO checked VALUES ('records', found.row_count, found.sleep_count);
END $$;

CREATE PROCEDURE check_statistics() LANGUAGE plpgsql AS $$
DECLARE
  found record;
BEGIN
  SELECT count(*) AS row_count, count(*) FILTER (WHERE wait_event = 'PgSleep') AS sleep_count,
    min(timing::text) FILTER (
      WHERE wait_event = 'PgSleep' AND pid % 2 = 1
        OR wait_event_type = 'Activity' AND backend_type = 'client backend') AS bad
  INTO found FROM pg_stat_wait_event_timing AS timing;
  ASSERT found.bad IS NULL, 'bad row: ' || found.bad;
  ASSERT NOT EXISTS (SELECT FROM pg_stat_wait_event_totals WHERE calls < 0 OR total_time_ms < 0);
  ASSERT NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event LIKE 'unknown%');
  INSERT INTO checked VALUES ('rows of statistics', found.row_count, found.sleep_count);
END $$;
