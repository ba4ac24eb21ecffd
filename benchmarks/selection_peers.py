"""One timed selection search by mafese, NiaPy or mpoxray: 30 members, and k-NN (k = 5) on an 80/20 holdout.

The peers run in their own environment, with this file as their program. Imports and a warm-up search are not timed.
"""

import json
import sys
import tempfile
import time

import numpy as np
from mealpy_peer import CLASSES, POPULATION, in_peer_environment

NIAPY = {"gwo": "GreyWolfOptimizer", "sca": "SineCosineAlgorithm", "pso": "ParticleSwarmAlgorithm"}


def with_mpoxray(name, values, labels, evaluations, seed) -> np.ndarray:
    from mpoxray import FeatureSelector

    selector = FeatureSelector(name, evaluations=evaluations, validation="holdout", random_state=seed)
    return selector.fit(values, labels).support_


def with_mafese(name, values, labels, evaluations, seed) -> np.ndarray:
    from mafese import MhaSelector

    sizes = {"epoch": evaluations // POPULATION - 1, "pop_size": POPULATION}  # it scores a first population too
    selector = MhaSelector(
        estimator="knn",
        optimizer=CLASSES[name].split(".")[1],
        optimizer_paras=sizes,
        termination={"max_fe": evaluations},  # its firefly scores hundreds of masks in an epoch
        seed=seed,
        verbose=False,
    )
    selector.fit(values, labels, test_size=0.2, fit_weights=(0.99, 0.01))
    return selector.selected_feature_masks


def with_niapy(name, values, labels, evaluations, seed) -> np.ndarray:
    from niapy.algorithms import basic
    from niapy.problems import Problem
    from niapy.task import Task
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier

    train, held, known, truth = train_test_split(values, labels, test_size=0.2, random_state=seed)

    class Masks(Problem):
        def _evaluate(self, point):
            if not (mask := point > 0.5).any():
                return 1.0
            accuracy = KNeighborsClassifier().fit(train[:, mask], known).score(held[:, mask], truth)
            return 0.99 * (1 - accuracy) + 0.01 * mask.mean()

    algorithm = getattr(basic, NIAPY[name])(population_size=POPULATION, seed=seed)
    # Its schedules follow the iterations, so both limits are set.
    task = Task(Masks(values.shape[1], 0, 1), max_evals=evaluations, max_iters=evaluations // POPULATION)
    return algorithm.run(task)[0] > 0.5


LIBRARIES = {"mpoxray": with_mpoxray, "mafese": with_mafese, "NiaPy": with_niapy}


def _here(library: str, searches: list[tuple]) -> list[tuple[float, list[bool]]]:
    found = []
    for number, (name, file, evaluations, seed) in enumerate(searches):
        with np.load(file) as data:
            values, labels = data["values"], data["labels"]
        if not number:
            LIBRARIES[library](name, values[:200], labels[:200], 2 * POPULATION, 0)
        began = time.perf_counter()
        mask = LIBRARIES[library](name, values, labels, evaluations, seed)
        found.append((time.perf_counter() - began, mask.tolist()))
    return found


def timed(library: str, searches: list[tuple]) -> tuple[np.ndarray, np.ndarray]:
    """The seconds and the mask of each search, which is given as (algorithm, rows, evaluations, seed)."""
    with tempfile.TemporaryDirectory() as folder:
        listed = [(name, f"{folder}/{number}.npz", *rest) for number, (name, _, *rest) in enumerate(searches)]
        for (_, file, *_), (_, rows, *_) in zip(listed, searches, strict=True):
            np.savez(file, values=rows.standardised().values.astype(np.float32), labels=rows.labels)
        if library == "mpoxray":
            found = _here(library, listed)
        else:
            found = json.loads(in_peer_environment(__file__, library, json.dumps(listed)).splitlines()[-1])
    seconds, masks = zip(*found, strict=True)
    return np.array(seconds), np.array(masks)


if __name__ == "__main__":
    json.dump(_here(sys.argv[1], json.loads(sys.argv[2])), sys.stdout)
