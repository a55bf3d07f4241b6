#!/usr/bin/env bash
# Submits INPUT as a Slurm job array of SHARDS parts, and a job that then merges them into OUT/stats.csv
# and OUT/results.db.
#
#   slurm.sh INPUT OUT SHARDS [SBATCH-OPTION...]
#   slurm.sh /data/shadercache /data/run 64 --cpus-per-task=16 --mem=1G
#
# Every node needs the same shoal binary, and INPUT and OUT under the same paths. A task that is
# pre-empted or submitted again goes on from its own store.
set -euo pipefail
SHOAL=$(command -v "${SHOAL:-shoal}") INPUT=$(realpath "$1") SHARDS=$3
mkdir -p "$2"
cd "$2"
shift 3
export SHOAL INPUT SHARDS
rm -f $(seq -f part%g.csv "$SHARDS")

array=$(sbatch --parsable --job-name=shoal --array="1-$SHARDS" --requeue --output=part%a.log "$@" <<'END'
#!/bin/sh
part=$SLURM_ARRAY_TASK_ID
exec "$SHOAL" compile "$INPUT" -j "$SLURM_CPUS_ON_NODE" --shard "$part/$SHARDS" \
    --store "part$part.db" --stats "part$part.csv"
END
)

# `afterany`, since a shard with a failed shader exits with 1. One that did not run to its end leaves no
# statistics, and the merge then fails.
sbatch --job-name=shoal-merge --dependency="afterany:${array%%;*}" --output=merge.log "$@" <<'END'
#!/bin/sh
set -e
"$SHOAL" stats merge $(seq -f part%g.csv "$SHARDS") -o stats.csv
"$SHOAL" store merge $(seq -f part%g.db "$SHARDS") -o results.db
END
