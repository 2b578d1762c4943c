#!/bin/sh
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#
# A batch job with a file system of its own, on its nodes' local disks. Submit it from a folder that
# all nodes share, which holds input/fields.txt and ./checkpoint (built from checkpoint.c). It
# leaves results/ there. LOCAL_DISK is a folder that each node has for itself. It needs jq.
set -eu

store=$PWD/store-${SLURM_JOB_ID:-$$}
local=${LOCAL_DISK:-/tmp}/weft-${SLURM_JOB_ID:-$$}
mount=$local/mount

# The hosts are the job's. However the script ends, the store is taken down.
weft up "$store" "$mount" --data "$local"
trap 'weft down "$store"' EXIT
trap 'exit 1' HUP INT TERM

weft cp input "$mount/"
mkdir "$mount/results"

weft run mpirun ./checkpoint write "$mount/input/fields.txt" "$mount/results/state.h5" &
writer=$!

# Only to show that the job survives it: kill a daemon of this node once the checkpoint has begun.
while kill -0 "$writer" 2>/dev/null && [ ! -s "$mount/results/state.h5" ]; do
	sleep 0.05
done
kill -KILL "$(weft status "$store" --json |
	jq --arg host "$(uname -n)" 'first(.servers[] | select(.host == $host)).pid')"

wait "$writer"
weft run mpirun ./checkpoint read "$mount/input/fields.txt" "$mount/results/state.h5"

fsck.weft -n --scrub "$store"
weft status "$store"
weft cp --verify "$mount/results" .
