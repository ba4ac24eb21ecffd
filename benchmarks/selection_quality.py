"""Held-out accuracy and size of each selector's masks, under the protocol's splits.

    python benchmarks/selection_quality.py DATA... [--linear]

Masks are judged by k-NN (k = 5). With `--linear`, `guided` uses the linear scorer and may keep a quarter of the
features, and masks are judged by the linear head. Each selector sees standardised training rows only.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import held_out_accuracy, material, print_table
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from mpoxray import FeatureSelector
from mpoxray.rows import Rows

PUBLISHED = ["psober", "scber", "ber", "gwo", "sca", "pso", "woa", "firefly", "ga"]
PEERS = ["SelectKBest", "RFECV", "L1"]


def select(method: str, rows: Rows, seed: int, linear: bool) -> np.ndarray:
    """scikit-learn's selectors choose their size by five-fold cross-validation, as ours do."""
    values, labels = rows.standardised().values, rows.labels
    if method == "all":
        return np.ones(rows.bits, dtype=bool)
    if method == "SelectKBest":
        sizes = {"selectkbest__k": np.unique(np.geomspace(1, rows.bits, 12).astype(int))}
        search = GridSearchCV(make_pipeline(SelectKBest(), KNeighborsClassifier()), sizes)
        return search.fit(values, labels).best_estimator_[0].get_support()
    if method == "RFECV":
        return RFECV(LogisticRegression(C=0.1), step=max(1, rows.bits // 20)).fit(values, labels).support_
    if method == "L1":
        search = GridSearchCV(LinearSVC(penalty="l1", random_state=seed), {"C": [0.02, 0.05, 0.1, 0.3]})
        return SelectFromModel(search.fit(values, labels).best_estimator_, prefit=True).get_support()
    more = {"scorer": "linear", "max_features": rows.bits // 4} if linear else {}
    selector = FeatureSelector(method, evaluations=300 if method == "guided" else 3000, random_state=seed, **more)
    return selector.fit(values, labels, rows.groups).support_


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--linear", action="store_true")
    parser.add_argument("--methods", nargs="+")
    parser.add_argument("--repeats", type=int, default=30)
    options = parser.parse_args()
    methods = options.methods or ["all", "guided", *([] if options.linear else [*PUBLISHED, *PEERS])]
    warnings.simplefilter("ignore")  # the peers warn of constant columns and slow convergence
    records = []
    for source in options.data:
        data = material(source, options.repeats)
        for repeat in range(options.repeats):
            training = data.training(repeat)
            for method in methods:
                began = time.process_time()
                mask = select(method, training, repeat, options.linear)
                seconds = time.process_time() - began
                accuracy = held_out_accuracy(data, repeat, mask, "linear" if options.linear else "knn")
                records.append((source.stem, method, accuracy, mask.sum(), seconds))
    runs = pd.DataFrame(records, columns=["data", "method", "accuracy", "size", "seconds"])
    means = pd.concat([runs, runs.assign(data="mean")]).groupby(["data", "method"]).mean()
    cells = means.apply(lambda row: f"{row.accuracy:.3f} ({row['size']:.0f})", axis=1).unstack("data")
    cells["seconds"] = means.seconds["mean"].round(2)
    print_table(cells.loc[methods, [*runs.data.unique(), "mean", "seconds"]])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
