#!/usr/bin/env bash
# Usage: instructions.sh WAITLAB PG_CONFIG [TRANSACTIONS]
#
# What pg_waitlab adds to a backend's select-only transaction, as Valgrind counts it: instructions in
# user space, and misses in 8 kB caches, which are small enough to be cold each time. A session of
# 100 transactions is subtracted from a longer one, which leaves out the start and the exit.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"
count=${3:-1000}
command -v valgrind >/dev/null || skip "valgrind is not installed"

start_server main "shared_preload_libraries = pg_waitlab" "autovacuum = off" "fsync = off" "jit = off"
pgbench -i -q 2>/dev/null
"${as_server[@]}" pg_ctl stop -s -D main
# A hundred rows, so that every read is from shared buffers. The pause makes each read of the client block.
printf '%s\n' '\set aid random(1, 100)' 'SELECT abalance FROM pgbench_accounts WHERE aid = :aid;' \
  '\sleep 2 ms' >select.sql

# session CAPTURE TRANSACTIONS: prints the backend's instructions and misses.
session() {
  local pid
  PGAPPNAME=measured PGOPTIONS="-c pg_waitlab.capture=$1" pgbench -n -M prepared -f select.sql -t "$2" >/dev/null
  pid=$(grep -o '^[0-9]* .*authorized.*measured' main.log | tail -n 1 | cut -d ' ' -f 1)
  until grep -qs ^summary "counts.$pid"; do sleep 0.1; done
  awk '/^summary/ { print $2, $3 + $6 + $9 }' "counts.$pid"
}

for library in '' pg_waitlab; do
  "${as_server[@]}" valgrind -q --tool=cachegrind --cache-sim=yes --I1=8192,8,64 --D1=8192,8,64 \
    --cachegrind-out-file="$scratch/counts.%p" postgres -D main -c shared_preload_libraries="$library" \
    -c log_connections=on -c log_line_prefix='%p ' >main.log 2>&1 &
  await_sql "SELECT true"
  for capture in $([[ -z $library ]] && echo stock || echo off trace); do
    echo "$capture $(session "$capture" 100) $(session "$capture" $((100 + count)))"
  done >>sessions
  "${as_server[@]}" pg_ctl stop -s -m immediate -D main
done

awk -v count="$count" '{ instructions = ($4 - $2) / count; misses = ($5 - $3) / count }
  NR == 1 { stock_instructions = instructions; stock_misses = misses }
  { printf "%-5s %6.0f instructions (%+.2f%%), %5.0f misses (%+.2f%%)\n", $1, instructions,
      100 * (instructions / stock_instructions - 1), misses, 100 * (misses / stock_misses - 1) }' sessions
