"""Runs a function on Ray Train workers."""

import os
import tempfile
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import psutil
import ray
import torch
from ray import train
from ray.train.backend import Backend
from ray.train.torch import TorchConfig, TorchTrainer, get_device
from torch import distributed

RESTARTS = 2


@dataclass(frozen=True)
class Crew:
    """How many workers, and what each holds."""

    workers: int = 1
    cpus: int = 1
    gpus: float = 0


def nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def on_workers(
    work: Callable[[str], Any], crew: Crew, storage: Path, together: bool, callbacks: Sequence[Any] = ()
) -> Any:
    """Call `work(device)` on every worker, again if one dies, and return the first worker's answer.

    Workers that are `together` form a torch process group.
    """

    def loop() -> Any:
        torch.set_num_threads(crew.cpus)
        return work(str(get_device()))

    os.environ.setdefault("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")  # a report waits for it, and is sent each epoch
    backend = "nccl" if crew.gpus >= 1 else "gloo"  # NCCL refuses two workers on one GPU
    kind = _ApartConfig if not together or crew.workers == 1 else TorchConfig if len(nodes()) > 1 else _QuietConfig
    resources = {"CPU": crew.cpus, "GPU": crew.gpus} if crew.gpus else {"CPU": crew.cpus}
    failures: Any = train.FailureConfig(max_failures=RESTARTS, controller_failure_limit=RESTARTS)  # type: ignore[call-arg]
    trainer = TorchTrainer(
        loop,
        torch_config=kind(backend),
        scaling_config=train.ScalingConfig(
            num_workers=crew.workers, use_gpu=crew.gpus > 0, resources_per_worker=resources
        ),
        run_config=train.RunConfig(
            name=f"train-{uuid.uuid4().hex}", storage_path=str(storage), failure_config=failures, callbacks=[*callbacks]
        ),
    )
    result: Any = trainer.fit()
    return result.return_value


@dataclass
class _ApartConfig(TorchConfig):
    """No process group. An empty `backend` would not do: TorchTrainer fills it in."""

    @property
    def backend_cls(self) -> type[Backend]:
        return Backend


@dataclass
class _QuietConfig(TorchConfig):
    """Torch's usual meeting point listens on every interface. On one machine, workers meet through a file instead."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _QuietBackend


class _QuietBackend(Backend):
    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        self.meeting, size = Path(tempfile.gettempdir(), f"mpoxray-team-{uuid.uuid4().hex}"), len(worker_group)
        start = worker_group.execute_single_async
        ray.get([start(rank, _join, backend_config, self.meeting, rank, size) for rank in range(size)])

    def on_shutdown(self, worker_group: Any, backend_config: Any) -> None:
        self.meeting.unlink(missing_ok=True)


def _join(config: TorchConfig, meeting: Path, rank: int, size: int) -> None:
    loopback = next(name for name in psutil.net_if_addrs() if name.startswith("lo"))
    os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    distributed.init_process_group(
        config.backend, meeting.as_uri(), timedelta(seconds=config.timeout_s), world_size=size, rank=rank
    )
