"""How long the default searcher takes to match the held-out accuracy of a peer's whole search.

    python benchmarks/selection_match.py [DATA...] [--repeats 5]

The peers run GWO, their fastest, for 3,000 evaluations. `guided` runs at rising budgets. Masks are judged by k-NN
on each repeat's test rows. The ratio is a peer's time over that of the least budget that is as accurate on average.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import held_out_accuracy, material, print_table
from selection_peers import timed

SEARCHES = [
    *(("mpoxray", "guided", budget) for budget in (48, 100, 300, 1000)),
    *((p, "gwo", 3000) for p in ("mafese", "NiaPy")),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="*", type=Path, default=[Path("usual")])
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    for source in options.data:
        data, repeats, table = material(source, options.repeats), range(options.repeats), {}
        ours: list[tuple[float, float]] = []
        for library, name, evaluations in SEARCHES:
            times, masks = timed(library, [(name, data.training(each), evaluations, each) for each in repeats])
            accuracy = np.mean([held_out_accuracy(data, each, masks[each], "knn") for each in repeats])
            matched = [f"{times.mean() / own:.0f}" for own, reached in ours if reached >= accuracy]
            ratio = "" if library == "mpoxray" else next(iter(matched), "not matched")
            ours += [(times.mean(), accuracy)] * (library == "mpoxray")
            table[f"{library} {name}, {evaluations}"] = [f"{accuracy:.3f}", f"{times.mean():.3f}", ratio]
        print_table(pd.DataFrame(table, ["accuracy", "seconds", "ratio"]).T.rename_axis(source.stem))


if __name__ == "__main__":
    main()
