"""One command on many ranks, under torchrun or srun.

Rank 0 plans and reports as a single process would. For each run it sends a job, and every rank starts one worker. A
crashed worker therefore fails one run, and ranks cannot disagree on what to skip.
"""

import os
import socket
from contextlib import suppress
from datetime import timedelta
from functools import cache
from typing import Any

from crackbench.errors import UserError
from crackbench.launcher import RankInfo, get_rank_info

STARTUP_TIMEOUT = timedelta(minutes=30)
# Followers always answer within one poll, but wait for rank 0 while it downloads, checks data or reports.
# A rank that dies closes its connections, which fails the collective at once.
LEADER_TIMEOUT, FOLLOWER_TIMEOUT = timedelta(minutes=5), timedelta(days=365)


@cache
def get_coordinator() -> "RankCoordinator | None":
    """Return None without a launcher. The first call waits for every rank."""
    rank_info = get_rank_info()
    return RankCoordinator(rank_info) if rank_info else None


class RankCoordinator:
    """All messages use one collective, so rank 0 can send the exit status at any point."""

    def __init__(self, rank_info: RankInfo) -> None:
        import torch.distributed as dist

        self.rank_info, rank, world_size = rank_info, rank_info.rank, rank_info.world_size
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            from lightning.pytorch.plugins.environments import SLURMEnvironment

            slurm = SLURMEnvironment()
            os.environ.update(MASTER_ADDR=slurm.main_address, MASTER_PORT=str(slurm.main_port))
        try:
            store, _, _ = next(dist.rendezvous("env://", rank, world_size, timeout=STARTUP_TIMEOUT))
            store = dist.PrefixStore(f"crackbench/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
            store.set(f"started/{rank}", "")
            store.wait([f"started/{other}" for other in range(world_size)], STARTUP_TIMEOUT)
            timeout = FOLLOWER_TIMEOUT if rank else LEADER_TIMEOUT
            dist.init_process_group("gloo", store=store, rank=rank, world_size=world_size, timeout=timeout)
        except RuntimeError as error:
            raise UserError(
                f"Rank {rank} could not connect to the others ({str(error).splitlines()[0]}). Check MASTER_ADDR and "
                "MASTER_PORT, and set GLOO_SOCKET_IFNAME to the network interface that joins the nodes."
            ) from error

    def exchange_messages(self, **message: Any) -> list[dict[str, Any]]:
        """Return every rank's `message`, in rank order. A follower exits here once rank 0 has finished."""
        import torch.distributed as dist

        messages: list[Any] = [None] * self.rank_info.world_size
        try:
            dist.all_gather_object(messages, message)
        except RuntimeError as error:
            raise UserError(
                f"Rank {self.rank_info.rank} lost its connection to another rank. Start the job again to resume."
            ) from error
        if "exit_status" in messages[0] and self.rank_info.rank:
            raise SystemExit(messages[0]["exit_status"])
        return messages

    def share_job(self, arguments: list[str] | None = None) -> tuple[list[str], dict[str, str]]:
        """Return the worker `arguments` that rank 0 gives, and this rank's environment as torchrun would set it."""
        # A new port for each job keeps it clear of a failed job's store.
        job = self.exchange_messages(arguments=arguments, port=find_free_port() if arguments else None)[0]
        return job["arguments"], build_rank_variables(self.rank_info, job["port"])

    def send_exit_status(self, status: int) -> None:
        with suppress(UserError):
            self.exchange_messages(exit_status=status)


def build_rank_variables(info: RankInfo, port: int) -> dict[str, str]:
    variables = {
        "TORCHELASTIC_RUN_ID": "crackbench",
        "TORCHELASTIC_USE_AGENT_STORE": False,
        "MASTER_PORT": port,
        "RANK": info.rank,
        "WORLD_SIZE": info.world_size,
        "LOCAL_RANK": info.local_rank,
        "LOCAL_WORLD_SIZE": info.local_world_size,
        "GROUP_RANK": info.rank // info.local_world_size,
    }
    return {key: str(value) for key, value in variables.items()}


def find_free_port() -> int:
    with socket.create_server(("", 0)) as server:
        return int(server.getsockname()[1])
