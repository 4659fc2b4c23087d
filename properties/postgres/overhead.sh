#!/usr/bin/env bash
# Usage: overhead.sh WAITLAB PG_CONFIG [SECONDS [PAIRS]]
#
# What pg_waitlab costs in select-only throughput. Two servers and their clients share one core at
# the same time, so whatever disturbs one disturbs the other. A pair of servers without the
# extension shows the noise.
# shellcheck source=properties/postgres/clusters.sh
source "$(dirname "$0")/clusters.sh"
seconds=${3:-10}
pair_count=${4:-6}

taskset -c -p "$(taskset -c -p $$ | grep -o '[0-9]*$')" $$ >/dev/null
start_server main "shared_preload_libraries = pg_waitlab" "autovacuum = off"
for server in stock twin; do start_server "$server" "autovacuum = off"; done
for server in main stock twin; do pgbench -h "$scratch/$server" -i -q 2>/dev/null; done

# throughput SERVER CAPTURE. A server without the extension ignores the setting.
throughput() {
  PGOPTIONS="-c pg_waitlab.capture=$2" pgbench -h "$scratch/$1" -n -S -M prepared -T "$seconds" |
    awk '/^tps/ { print $3 }'
}

for ((pair = 0; pair < pair_count; ++pair)); do
  for contender in noise off trace; do
    # Every backend of one postmaster has the same addresses, which can be lucky or unlucky.
    server=$([[ $contender == noise ]] && echo twin || echo main)
    # Whichever server goes first is a little faster, so they take turns.
    order=(stock "$server")
    ((pair % 2 == 0)) || order=("$server" stock)
    for it in "${order[@]}"; do "${as_server[@]}" pg_ctl restart -s -D "$it" -l "$it.log"; done
    for it in "${order[@]}"; do throughput "$it" "$contender" >"$it.tps" & done
    wait
    paste "$server.tps" stock.tps |
      awk '{ printf "%+.2f\n", 100 * ($1 / $2 - 1) }' >>"$contender.changes"
  done
done

for contender in noise off trace; do
  sort -g "$contender.changes" | awk -v name="$contender" '{ change[NR] = $1; all = all " " $1 }
    END { printf "%-5s median %+.2f%% of%s\n", name,
          (change[int((NR + 1) / 2)] + change[int(NR / 2) + 1]) / 2, all }'
done
