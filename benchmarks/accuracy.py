"""The default `final` beside simple references, on the same splits.

    python benchmarks/accuracy.py DATA... [--repeats 30] [--set data.classes=...]

`final` runs through the command line, without the stages `select` and `tune`, on which it does not depend. A table's
references are scikit-learn's untuned logistic regression, SVM and random forest on all standardised columns. That of
images is logistic regression (C = 0.1) on DINOv2-small. The calibration error is the report's mean gap.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import as_file, print_table, timed_study
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from launch.folder import StudyFolder
from launch.progress import meter
from launch.report.predictions import pooled
from launch.report.wording import span
from launch.run import load_subject
from launch.statistics.study import summarise
from launch.study.reading import read_study
from mpoxray.rows import Rows, Scaling
from mpoxray.storage import scratch

FOR_TABLES = {
    "logistic": LogisticRegression(max_iter=1000),
    "SVM": SVC(),
    "random forest": RandomForestClassifier(random_state=0),
}


def accuracy(estimator, known: Rows, held: Rows) -> float:
    scaling = Scaling.fit(known.values)
    predicted = estimator.fit(scaling.apply(known.values), known.labels).predict(scaling.apply(held.values))
    return held.shares() @ (predicted == held.labels)


def references(source: Path, settings: list[str]) -> dict[str, str]:
    with meter() as shown:
        subject = load_subject(read_study(None, [*settings, "features.backbones=dinov2-small"]), str(source), shown)
        data = subject.material(subject.values(None, shown))  # the study has cached the features, so no Ray is needed
    found = {}
    for name, estimator in (
        {"logistic": LogisticRegression(C=0.1, max_iter=1000)} if subject.extraction else FOR_TABLES
    ).items():
        jobs = (
            delayed(accuracy)(estimator, data.training(n), data.rows.take(test)) for n, test in enumerate(data.tests)
        )
        found[name] = f"{np.mean(Parallel(-1)(jobs)):.3f}"
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=30)
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    settings, table = [f"repeats={options.repeats}", "select=null", "tune=null", *options.set], {}
    for given in options.data:
        with scratch() as folder:
            seconds = timed_study(source := as_file(given, folder), folder / "study", settings)
            results = StudyFolder(folder / "study").results()
            stage = summarise(results).stages["final"]
            interval = stage.comparisons["accuracy"].methods["final"].interval
            confidence, right, shares = pooled(results, "final", "final").calibration()
            chosen = pd.Series([f"{run.settings['head']} on {run.settings['features']}" for run in results.runs])
            table[given.stem] = {
                "final": f"{stage.means['final']['accuracy']:.3f} ({span(interval)})",
                "balanced": f"{stage.means['final']['balanced_accuracy']:.3f}",
                "calibration error": f"{shares @ abs(confidence - right):.3f}",
                "chosen most": f"{chosen.mode()[0]} ({chosen.value_counts().max()})",
                "seconds": f"{seconds:.0f}",
            } | references(source, settings)
    print_table(pd.DataFrame(table).T.fillna(""))


if __name__ == "__main__":
    main()
