#!/bin/bash
# Runs a command under Slurm. When time runs out, the job is requeued and goes on, for as long as it makes progress.
#
#   sbatch cluster/job.sbatch pagerank links/ -o ranks/
#   sbatch cluster/job.sbatch import links/ -o links.bulk + pagerank links.bulk -o ranks/
#   sbatch cluster/job.sbatch python script.py     # which should keep its checkpoints in $CHECKPOINTS
#
# Commands that are joined by + run in turn, and one that has finished does not run again.
# Submit it where `bulkstep` is on the PATH, from a folder that all nodes share. Options to sbatch override these:
#SBATCH --job-name=bulkstep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Five minutes before the time limit, Slurm warns this script. That should cover a superstep and a checkpoint.
#SBATCH --signal=B:USR1@300

named_folder=${CHECKPOINTS:-checkpoints-$SLURM_JOB_ID} # A requeued job keeps its id.
export CHECKPOINTS=${named_folder%/}${SLURM_ARRAY_TASK_ID:+-$SLURM_ARRAY_TASK_ID}
# One task of an array has the array's own id, which to Slurm's commands means all the tasks.
job=$SLURM_JOB_ID
[[ $job != "$SLURM_ARRAY_JOB_ID" ]] || job+=_$SLURM_ARRAY_TASK_ID
own_mark=$CHECKPOINTS/.made-for-a-job
margin_seconds=15 # At the time limit itself it is too late to requeue.
saves=("$CHECKPOINTS") is_warned= is_ending=
trap is_warned=1 USR1
trap is_ending=1 TERM # The job is preempted or cancelled. The ranks have the signal too, and need time to save.

say() { echo "job.sbatch: $*" >&2; }
pause() { sleep 0.2; } 2>/dev/null # The shell would report that a signal has ended it.
is_running() { kill -0 "$step" 2>/dev/null; }

# Sets `task` to what srun is to start for these words, and `can_save` if that may have checkpoints.
prepare() {
    local help
    [[ $1 != bulkstep ]] || shift
    task=("$@") can_save=1
    if help=$(bulkstep "$1" --help 2>/dev/null) || ! type -P "$1" >/dev/null; then
        task=(bulkstep "$@")
        if [[ $help != *$'\n  --checkpoint '* ]]; then
            can_save=
        else
            [[ " $* " == *" --checkpoint"[\ =]* ]] || task+=(--checkpoint "$CHECKPOINTS")
            [[ " $* " == *" --resume "* ]] || task+=(--resume)
        fi
    fi
}

# Lists what a later run need not do again: checkpoints, finished commands, stored graphs and their layouts.
saved_work() {
    find -H "${saves[@]}" -mindepth 1 -name '.*' -prune -o \
        \( -name 'manifest*' -o -name 'finished-*' -o -path '*/cache/*-ranks-*/*' \) -print 2>/dev/null | sort
}

# Runs the task until it ends, or until time is nearly up.
run_task() {
    # PMI is pmi2 for MPICH and pmix for Open MPI. A list given to sbatch's --export would keep CHECKPOINTS from the ranks.
    srun --mpi="${PMI:-pmi2}" --export=ALL --kill-on-bad-exit "${task[@]}" &
    step=$!
    while is_running && [[ ! $is_warned ]]; do pause; done
    if is_running; then
        [[ ! $can_save ]] || scancel --signal=TERM "$job" # It reaches the ranks, but not this script.
        local end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs "$job" --format %e)
        while is_running; do
            [[ $end != +([0-9]) ]] || (($(date +%s) < end - margin_seconds)) || return 75
            pause
        done
    fi
    wait "$step"
}

say_how_to_go_on() {
    local array=${SLURM_ARRAY_TASK_ID:+ and --array=$SLURM_ARRAY_TASK_ID}
    say "To go on from earlier runs, submit it with CHECKPOINTS=$named_folder$array"
}

requeue_or_stop() {
    if [[ $(comm -13 <(echo "$saved_before") <(saved_work)) ]]; then
        say "out of time, with progress saved: requeueing"
        scontrol requeue "$job" || say_how_to_go_on
        exit 75
    fi
    say "out of time, and this run has saved nothing new, so the job is not requeued."
    if is_running; then
        say "A superstep, or a command without checkpoints, outlasted the warning. Raise --time, or warn earlier with"
        say "--signal=B:USR1@SECONDS."
    else
        say "It was stopped while it could not save, as when it loads a graph or writes a result. Raise --time, or store"
        say "the graph first: import INPUT -o GRAPH.bulk + COMMAND GRAPH.bulk"
    fi
    [[ ! $(ls "$CHECKPOINTS") ]] || say_how_to_go_on
    exit 1
}

# A command of several stages has a subfolder for each. In a folder that was there before, those may be another run's.
clear_checkpoints() {
    local folder depth=(-maxdepth 1)
    [[ ! -e $own_mark ]] || depth=()
    find -H "$CHECKPOINTS" "${depth[@]}" -type d -name 'superstep-*' -prune -print0 | while read -rd '' folder; do
        [[ ! -e $folder/_BULKSTEP ]] || rm -r "$folder"
    done
}

remove_folder_if_empty() {
    [[ ! -e $own_mark ]] || find -H "$CHECKPOINTS" -mindepth 1 -type d -empty -delete
    [[ $(ls -A "$CHECKPOINTS") != "${own_mark##*/}" ]] || rm -r "$CHECKPOINTS"
}

run_command() {
    local finished=$CHECKPOINTS/finished-$(printf '%s\0' "$@" | cksum | tr ' ' -)
    [[ ! -e $finished ]] || return 0
    [[ ! $is_ending ]] || exit 75
    prepare "$@"
    [[ ! $is_warned ]] || requeue_or_stop
    run_task || {
        local status=$?
        [[ $is_warned && ! $is_ending ]] && requeue_or_stop
        exit $status
    }
    [[ ! $can_save ]] || clear_checkpoints
    touch "$finished"
}

(($#)) || { say "name a command, as in: sbatch job.sbatch pagerank links/ -o ranks/"; exit 2; }
for word in "$@"; do
    [[ ${word%/} != *.bulk && $previous != --checkpoint ]] || saves+=("$word")
    [[ $word != --checkpoint=* ]] || saves+=("${word#*=}")
    previous=$word
done
[[ $(ls -A "$CHECKPOINTS" 2>/dev/null) ]] || { mkdir -p "$CHECKPOINTS" && touch "$own_mark"; } || exit
trap remove_folder_if_empty EXIT
saved_before=$(saved_work)

words=()
for word in "$@" +; do
    if [[ $word != + ]]; then
        words+=("$word")
    elif ((${#words[@]})); then
        run_command "${words[@]}"
        words=()
    fi
done

rm -f "$CHECKPOINTS"/finished-*
