#!/usr/bin/env bash
# From the checkout, after `make install`: sbatch experiments/slurm-job.sh dataset=crack500 preset=paper
#SBATCH --job-name=crackbench
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --gpus-per-node=2
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# A job that was preempted, or that ran out of time and is submitted again, goes on from its checkpoints.
srun .venv/bin/crackbench benchmark "$@"
