"""Tuning a network, beside Ray Tune with Optuna: one torch network a trial, actors reused.

    python benchmarks/tuning_speed.py [DATA...] [--model mlp|cnn] [--repeats 4] [--evaluations 40]

Ours runs stage `tune` with Optuna's TPE. The peer is then given the same candidates, rows and epochs, in one Tuner.
Both are timed from a fresh Ray that is already up, so each pays for starting its workers. Ours also refits and scores
each winner and the untuned network.
"""

import argparse
import os
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
from inputs import material, print_table
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from launch.cluster import embedded
from launch.dispatch import dispatch
from launch.folder import StudyFolder
from launch.ledger import Ledger
from launch.study.plan import plan
from launch.study.reading import read_study
from launch.work import Order
from mpoxray.rows import Scaling
from mpoxray.splits import Folds
from mpoxray.storage import scratch
from searchers.space import Space
from searchers.tune import domains


def plain_trial(config: dict, model: str, classes: int, splits: list) -> dict:
    import torch
    from torch import nn

    values, labels, held, truth = (torch.tensor(each) for each in splits[config["repeat"]])
    if model == "mlp":
        sizes = [values.shape[1], *[config["width"]] * (config["layers"] - 1), config["last_width"]]
        layers = [layer for pair in pairwise(sizes) for layer in (nn.Linear(*pair), nn.ReLU())]
    else:
        filters, units = config["filters"], config["units"]
        layers = [nn.Unflatten(1, (1, -1)), nn.Conv1d(1, filters, 2), nn.ReLU(), nn.Conv1d(filters, units, 1)]
        layers += [nn.ReLU(), nn.MaxPool1d(2, ceil_mode=True), nn.Flatten()]
    network = nn.Sequential(*layers, nn.Linear(nn.Sequential(*layers)(held[:1]).shape[1], classes))
    optimiser = torch.optim.Adam(network.parameters(), config["learning_rate"])
    for _ in range(config["epochs"]):
        for batch in torch.randperm(len(labels)).split(config["batch_size"]):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(values[batch]), labels[batch]).backward()
            optimiser.step()
    return {"error": (network(held).argmax(1) != truth).float().mean().item()}


def ours(study, data) -> tuple[float, list[dict], float]:
    """The seconds, every candidate, and the mean of the winners' inner errors."""
    with scratch() as path, embedded() as cluster:
        ledger, started = Ledger(plan(study, ""), study.seed, StudyFolder(path)), time.perf_counter()
        dispatch(ledger, data, cluster, "benchmark")
        seconds = time.perf_counter() - started
        runs = [(task, ledger.run(key)) for key, task in ledger.tasks.items() if "effort" in task.spec]
    space, candidates = Space.parse(study.tune.space), []
    for task, run in runs:  # the searcher asks for the same points when it is told the same losses
        searcher = Order(task, study.seed).effort(task.spec["effort"], task.stage, task.method).create(space.dimensions)
        while not searcher.done:
            points = searcher.ask()
            candidates += [space.decode(point) | {"repeat": task.repeat} for point in points]
            searcher.tell(run.losses[searcher.spent :][: len(points)])
    return seconds, candidates, np.mean([run.error for _, run in runs])


def peer(study, data, candidates: list[dict]) -> tuple[float, float]:
    splits = []
    for task in plan(study, "")[::2]:
        rows = data.training(task.repeat)
        held = Folds.make(rows, "holdout", Order(task, study.seed).shared_seed).validated
        values = Scaling.fit(rows.values[~held]).apply(rows.values).astype(np.float32)
        splits.append((values[~held], rows.labels[~held], values[held], rows.labels[held]))
    optuna.logging.disable_default_handler()
    with scratch() as path, embedded() as cluster:
        started = time.perf_counter()
        results = tune.Tuner(
            tune.with_parameters(plain_trial, model=study.tune.model, classes=data.rows.classes, splits=splits),
            param_space=domains(Space.parse(study.tune.space)) | {"repeat": tune.randint(0, study.repeats)},
            tune_config=tune.TuneConfig(
                metric="error",
                mode="min",
                search_alg=OptunaSearch(points_to_evaluate=candidates),
                num_samples=len(candidates),
                max_concurrent_trials=cluster.cpus,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(path), verbose=0),
        ).fit()
        seconds = time.perf_counter() - started
        assert not results.errors, results.errors[0]
        errors = pd.Series([each.metrics["error"] for each in results])
        return seconds, errors.groupby([each.metrics["config"]["repeat"] for each in results]).min().mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="*", type=Path, default=[Path("usual")])
    parser.add_argument("--model", default="mlp", choices=["mlp", "cnn"])
    parser.add_argument("--repeats", type=int, default=4)
    parser.add_argument("--evaluations", type=int, default=40)
    options = parser.parse_args()
    os.environ["RAY_AIR_NEW_OUTPUT"] = "0"
    stage = f"tune={{model: {options.model}, searchers: optuna-tpe, evaluations: {options.evaluations}}}"
    study, table = read_study(None, [f"repeats={options.repeats}", stage, "select=null", "final=null"]), {}
    for source in options.data:
        data = material(source, options.repeats)
        own, candidates, error = ours(study, data)
        theirs, their_error = peer(study, data, candidates)
        table[source.stem] = [len(candidates), f"{own:.1f} s ({error:.3f})", f"{theirs:.1f} s ({their_error:.3f})"]
        table[source.stem].append(f"{theirs / own:.1f}")
    columns = ["candidates", "mpoxray (best inner error)", "Tune and Optuna", "ratio"]
    print_table(pd.DataFrame(table, columns).T.rename_axis(options.model))


if __name__ == "__main__":
    main()
