#!/bin/bash
# Runs a bulkstep command under Slurm, and goes on from its last checkpoint whenever the job is requeued.
#
#   sbatch cluster/job.sbatch pagerank /data/links/ -o /data/ranks/
#
# Submit it where `bulkstep` is on the PATH, from a folder that all nodes share. Options to sbatch override these:
#SBATCH --job-name=bulkstep
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=16
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
# Five minutes before the time limit, Slurm warns this script. That must cover a superstep and a checkpoint.
#SBATCH --signal=B:USR1@300

checkpoints=${CHECKPOINTS:-checkpoints-$SLURM_JOB_ID} # a requeued job keeps its id

# PMI is pmi2 for MPICH and pmix for Open MPI.
srun --mpi="${PMI:-pmi2}" --kill-on-bad-exit bulkstep "$@" --checkpoint "$checkpoints" --resume &
step=$!

out_of_time() {
    scancel --signal=TERM "$SLURM_JOB_ID" # reaches the ranks, which save a checkpoint, but not this script
    wait "$step" && exit
    scontrol requeue "$SLURM_JOB_ID"
    exit 1
}
trap out_of_time USR1
trap 'wait "$step"; exit' TERM # preempted or cancelled: the ranks have the signal too, and need time to save
wait "$step"
