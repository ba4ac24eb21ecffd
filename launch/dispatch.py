"""Runs tasks as Ray Tune trials. A trial is one run, or as many short ones as make its overhead small."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from ray import tune

from launch.cluster import Cluster, for_ray
from launch.installation import Installation, own_code
from launch.ledger import Ledger
from launch.trial import Parcel, study_runs
from launch.work import Material, Order
from mpoxray.errors import InputError
from mpoxray.storage import scratch

LOOK_SECONDS = 2.0  # between looks at the size of the cluster
NODE_SECONDS = 300  # of work for each core, or a new node would not be worth its start

ENVIRONMENT = {
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # every run is stored as it ends, so Ctrl-C has nothing to wait for
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # the study folder is the checkpoint
    "TUNE_MAX_PENDING_TRIALS_PG": "10000",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # or Tune prints a banner on stdout, however quiet it is told to be
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def dispatch(ledger: Ledger, material: Material | None, cluster: Cluster, title: str) -> None:
    """Work until the ledger has nothing left to hand out."""
    imports = [] if cluster.joined else [str(path.parent) for path in own_code()]  # a joined cluster was sent them
    expected = Installation.here() if cluster.joined else None
    trainable = tune.with_parameters(study_runs, material=material, imports=imports, expected=expected)
    trainable.__name__ = f"runs of {for_ray(title)}"  # the dashboard shows it for each actor
    run_tuner(trainable, _Queue(ledger, cluster), [_Courier(ledger)], _NewTrialsFirst())


def run_tuner(
    trainable: Any, queue: tune.search.Searcher, callbacks: list[tune.Callback], scheduler: Any = None
) -> None:
    with scratch() as folder, patch.dict(os.environ, ENVIRONMENT):
        tuner = tune.Tuner(
            trainable,
            tune_config=tune.TuneConfig(
                search_alg=queue,
                scheduler=scheduler,
                num_samples=-1,
                reuse_actors=True,
                trial_name_creator=lambda trial: trial.config["name"],
                trial_dirname_creator=lambda trial: "trials",  # they write nothing
            ),
            run_config=tune.RunConfig("study", storage_path=str(folder), verbose=0, callbacks=[*callbacks, _Namer()]),
        )
        try:
            tuner.fit()
        except _Halt as halt:
            raise halt.args[0] from None


class _Halt(BaseException):
    """Carries an error of ours out through Tune, which turns any Exception into a page of text."""


@contextmanager
def halting() -> Iterator[None]:
    try:
        yield
    except (OSError, InputError) as error:
        raise _Halt(error) from None


class _Queue(tune.search.Searcher):
    """Suggests the runs whose inputs are ready, for as many cores as the study may have at the moment."""

    def __init__(self, ledger: Ledger, cluster: Cluster) -> None:
        super().__init__(metric="fitness", mode="min")
        self.ledger, self.cluster = ledger, cluster
        self.live: dict[str, list[Order]] = {}
        self.looked = -LOOK_SECONDS

    def suggest(self, trial_id: str) -> Any:
        ledger = self.ledger
        if time.monotonic() - self.looked > LOOK_SECONDS:
            self.looked = time.monotonic()
            ledger.workers = self.cluster.cores(wanted=(ledger.seconds_left() or 0) / NODE_SECONDS)
        if len(self.live) >= ledger.workers:
            return None
        with halting():
            orders = ledger.hand_out()
        if not orders:
            return None if self.live else self.FINISHED
        self.live[trial_id] = orders
        parcel = Parcel(orders, ledger.workers)
        return {"name": parcel.name(0), "parcel": parcel}

    def on_trial_complete(self, trial_id: str, result: dict | None = None, error: bool = False) -> None:
        orders = self.live.pop(trial_id, [])
        with halting():
            self.ledger.take_back([order.task for order in orders])
        orders.clear()  # Tune keeps every trial's config to the end

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its searcher, but a study resumes from its folder

    def save(self, checkpoint_path: str) -> None:
        pass


class _NewTrialsFirst(tune.schedulers.FIFOScheduler):
    """Tune would give a freed actor to the oldest waiting trial, and kill the one that is starting for it. Where
    trials end faster than an actor starts, no further core would be used. With no choice made, a new trial gets it.
    """

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        return None


class _Courier(tune.Callback):
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        with halting():
            if "refusal" in result:
                raise InputError(result["refusal"])
            for message in result["messages"]:
                self.ledger.receive(message)
        result["messages"].clear()  # Tune keeps every trial's last result to the end

    def __getstate__(self) -> dict[str, Any]:
        return {}


class _Namer(tune.Callback):
    """Tune calls every task `train`, and has no option for it. This gives the dashboard the run's name instead."""

    def on_trial_start(self, iteration: int, trials: list, trial: Any, **info: Any) -> None:
        self.on_trial_result(iteration, trials, trial, {})

    def on_trial_result(self, iteration: int, trials: list, trial: Any, result: dict, **info: Any) -> None:
        if (actor := trial.temporary_state.ray_actor) is not None:
            vars(actor).pop("train", None)
            actor.train = actor.train.options(name=result.get("doing") or trial.config["name"])
