"""Which searcher tunes best at 50 and at 300 evaluations, on generated problems and on BBOB.

    python benchmarks/tuner_ranks.py [--problems 24] [--repeats 5]

A generated problem is the multi-layer network's default space on a table of 200 rows, with a seed, difficulty and
number of classes of its own. BBOB's 24 functions have five dimensions. All searchers have stage `tune`'s population.
A rank is by the best loss of one search, averaged over problems and repeats.
The accuracy is the winner's, on 2,000 further rows.
"""

import argparse

import numpy as np
import pandas as pd
from inputs import print_table
from joblib import Parallel, delayed
from sklearn.datasets import make_classification

import searchers
from launch.study.schema import Tune
from mpoxray.functions import bbob
from mpoxray.rows import Rows
from mpoxray.search import Effort
from mpoxray.tuning import TuningOptions, TuningProblem

BUDGETS, STAGE = (50, 300), Tune()


def efforts(names: list[str], seed: int) -> list[Effort]:
    return [Effort(name, budget, STAGE.population, seed) for budget in BUDGETS for name in names]


def on_a_table(names: list[str], number: int) -> list[tuple]:
    shape = {"n_informative": 4 + number % 5, "n_classes": 2 + number % 3, "class_sep": 1 + number % 4 / 3}
    rows = Rows.plain(*make_classification(2200, 12, **shape, random_state=number))
    known, new = rows.take(np.arange(200)), rows.take(np.arange(200, 2200))
    problem, found = TuningProblem(known, np.ones(12, bool), TuningOptions(space=STAGE.space), number), []
    for effort in efforts(names, number):
        tuned = problem.search(effort)
        accuracy = np.mean(tuned.classifier.raw(new.values).argmax(axis=1) == new.labels)
        found.append(("generated", number, effort.evaluations, effort.searcher, tuned.fitness, accuracy))
    return found


def on_a_function(names: list[str], number: int, repeat: int) -> list[tuple]:
    found = []
    for effort in efforts(names, 24 * repeat + number):
        effort.spend(searcher := effort.create(5), bbob(number, 5, 1 + repeat))
        found.append(("BBOB", effort.seed, effort.evaluations, effort.searcher, searcher.best_loss, np.nan))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--problems", type=int, default=24)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--searchers", nargs="+", default=searchers.names())
    options = parser.parse_args()
    names = options.searchers
    jobs = [delayed(on_a_table)(names, number) for number in range(options.problems)]
    jobs += [delayed(on_a_function)(names, 1 + each % 24, each // 24) for each in range(24 * options.repeats)]
    columns = ["kind", "problem", "budget", "searcher", "loss", "accuracy"]
    runs = pd.DataFrame([row for rows in Parallel(-1)(jobs) for row in rows], columns=columns)
    runs["rank"] = runs.groupby(["kind", "problem", "budget"]).loss.rank()
    ranks = runs.pivot_table("rank", "searcher", ["kind", "budget"])
    table = pd.concat(
        [ranks.map("{:.1f}".format), runs.pivot_table("accuracy", "searcher", "budget").map("{:.3f}".format)], axis=1
    )
    table.columns = [*(f"{kind}, {budget}" for kind, budget in ranks), *(f"accuracy, {each}" for each in BUDGETS)]
    print_table(table.loc[ranks.mean(axis=1).sort_values().index])


if __name__ == "__main__":
    main()
