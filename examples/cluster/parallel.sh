#!/usr/bin/env bash
# Compiles INPUT in SHARDS parts with GNU parallel, then merges them into OUT/stats.csv and OUT/results.db.
#
#   parallel.sh INPUT OUT SHARDS [PARALLEL-OPTION...]
#   parallel.sh /data/shadercache /data/run 16 --sshlogin host1,host2
#
# Every host needs the same shoal binary, and INPUT and OUT under the same paths. Run it again to go on
# after a failure: each shard's store keeps what it had done.
set -euo pipefail
input=$(realpath "$1") shards=$3
mkdir -p "$2"
out=$(realpath "$2")
shift 3
shoal=$(command -v "${SHOAL:-shoal}")

mapfile -t numbers < <(seq "$shards")
parts=("${numbers[@]/#/$out/part}")
rm -f "${parts[@]/%/.csv}"

# One shard at a time on each host, since shoal uses all its cores. Only a shard that ran to its end
# leaves statistics, so the merge fails if one did not.
status=0
parallel --jobs 1 --quote "$@" \
    "$shoal" compile "$input" --shard "{}/$shards" --store "$out/part{}.db" --stats "$out/part{}.csv" \
    ::: "${numbers[@]}" || status=1

"$shoal" stats merge "${parts[@]/%/.csv}" -o "$out/stats.csv"
"$shoal" store merge "${parts[@]/%/.db}" -o "$out/results.db"
exit "$status"
