"""The first paper's comparison as one whole command, beside mafese in a process for each core.

    python benchmarks/comparison_speed.py [DATA]

Seven searchers, 30 repeats, 3,000 evaluations, k-NN on an 80/20 holdout. Both sides start from a table. Ours includes
Ray's start, the held-out scores, the statistics and the report. mafese has no BER, so SCA stands in for it and PSO for
PSOBER. It is timed on one search by each algorithm, without its imports, and the rest is projected.
"""

import math
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from inputs import material, timed_study
from mealpy_peer import POPULATION
from selection_peers import timed

from launch.cluster import ONE_THREAD
from mpoxray.storage import scratch

REPEATS, EVALUATIONS = 30, 3000
SEARCHERS = {"psober": "pso", "ber": "sca"} | {name: name for name in ("pso", "woa", "gwo", "firefly", "ga")}


def main() -> None:
    data, cores = material(Path(sys.argv[1] if sys.argv[1:] else "usual")), len(os.sched_getaffinity(0))
    select = f"select={{searchers: [{', '.join(SEARCHERS)}], evaluations: {EVALUATIONS}, validation: holdout}}"
    with scratch() as folder:
        np.savez(table := folder / "table.npz", X=data.rows.values, label=data.rows.labels)
        ours = timed_study(table, folder / "study", [f"repeats={REPEATS}", select, "tune=null", "final=null"])
    os.environ.update(ONE_THREAD)
    distinct = list(dict.fromkeys(SEARCHERS.values()))
    shares = [distinct[core::cores] for core in range(min(cores, len(distinct)))]
    with ThreadPoolExecutor(cores) as pool:
        found = pool.map(lambda names: timed("mafese", [(n, data.training(0), EVALUATIONS, 0) for n in names]), shares)
    seconds = {
        n: each for names, (times, _) in zip(shares, found, strict=True) for n, each in zip(names, times, strict=True)
    }
    # mafese stops only after a whole epoch, and one of its firefly's scores the square of the population.
    seconds["firefly"] *= EVALUATIONS / (
        POPULATION + math.ceil((EVALUATIONS - POPULATION) / POPULATION**2) * POPULATION**2
    )
    theirs = REPEATS * sum(seconds[name] for name in SEARCHERS.values()) / cores
    print("mafese, one search:", ", ".join(f"{name} {each:.1f} s" for name, each in seconds.items()))
    print(f"mpoxray {ours:.0f} s; mafese {theirs:.0f} s projected on {cores} cores; ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
