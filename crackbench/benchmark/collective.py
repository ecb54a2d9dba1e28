"""One all-reduce between local ranks, on DDP's backend: `python -m crackbench.benchmark.collective N FILE`."""

import sys
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist

from crackbench import hardware
from crackbench.processes import exit_with_parent

TIMEOUT = timedelta(seconds=60)
ELEMENT_COUNT = 2**22  # Large enough for NCCL to use the transports that gradients do.


def verify_all_reduce(rank: int, world_size: int, store_file: Path) -> None:
    device = torch.device("cuda", rank) if hardware.count_gpus() else torch.device("cpu")
    backend = dist.get_default_backend_for_device(device)
    store = dist.FileStore(str(store_file), world_size)
    dist.init_process_group(backend, store=store, rank=rank, world_size=world_size, timeout=TIMEOUT)
    values = torch.full((ELEMENT_COUNT,), rank + 1.0, device=device)
    dist.all_reduce(values)
    if not (values == (expected := world_size * (world_size + 1) / 2)).all():
        raise RuntimeError(f"all_reduce gave a value other than {expected} on rank {rank}.")
    dist.destroy_process_group()


if __name__ == "__main__":
    exit_with_parent()
    rank_count = int(sys.argv[1])
    torch.multiprocessing.spawn(verify_all_reduce, (rank_count, Path(sys.argv[2])), rank_count)
