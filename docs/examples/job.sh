#!/bin/sh -eu
#SBATCH --nodes=3 --ntasks-per-node=2 --time=1:00:00 --signal=TERM@120
# Submit it from a folder that all nodes share, with input/ and your program in place of checkpoint.
store=$(mktemp -d "$PWD/weft-XXXXXXXX")
mount=${TMPDIR:-/tmp}/${store##*/}
weft up "$store" "$mount" --data "${TMPDIR:-/tmp}"
trap 'weft destroy --yes "$store"' EXIT # it removes nothing until the results are out
trap 'exit 143' TERM                    # the shell then lets the program finish first
weft cp --all-hosts input "$mount"
mkdir "$mount/results"
weft stage-out "$mount/results" results
weft run srun ./checkpoint write "$mount/input/fields.txt" "$mount/results/state.h5"
