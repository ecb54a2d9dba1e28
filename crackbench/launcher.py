"""The rank that torchrun or srun assigned to this process."""

import os
from dataclasses import dataclass

from crackbench.errors import UserError


@dataclass(frozen=True)
class RankInfo:
    rank: int
    world_size: int
    local_rank: int
    local_world_size: int


def get_rank_info() -> RankInfo | None:
    """Return None unless a launcher started this rank. A batch script's own commands run as a single process."""
    environment = os.environ
    if "TORCHELASTIC_RUN_ID" in environment:
        return RankInfo(*(int(environment[key]) for key in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")))
    if (world_size := int(environment.get("SLURM_STEP_NUM_TASKS", 1))) == 1:
        return None
    rank, local_rank, node_count = (int(environment[f"SLURM_{key}"]) for key in ("PROCID", "LOCALID", "STEP_NUM_NODES"))
    local_world_size, remainder = divmod(world_size, node_count)
    if "SLURM_NTASKS_PER_NODE" not in environment or remainder:
        if rank:
            raise SystemExit(1)  # Every rank detects this, and rank 0 reports it.
        raise UserError(
            f"srun started {world_size} tasks on {node_count} node(s) without a fixed number on each. Replace -n or "
            f"--ntasks with --nodes={node_count} --ntasks-per-node={max(1, local_world_size)}, one task for each GPU."
        )
    if local_rank >= local_world_size:
        raise UserError(f"srun placed over {local_world_size} tasks on one node. Give --ntasks-per-node without -n.")
    return RankInfo(rank, world_size, local_rank, local_world_size)
