"""Times whole selection searches beside mafese and NiaPy, in one run on the same cores.

    python benchmarks/selection_speed.py [DATA...] [--evaluations 3000] [--algorithms gwo sca pso]

Each library gets the standardised training rows of repeat 0, and may use every core. Ours is the mean of five seeds,
and each peer's one. The size of the chosen mask is in brackets.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import material, print_table
from selection_peers import LIBRARIES, NIAPY, timed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="*", type=Path, default=[Path("usual")])
    parser.add_argument("--evaluations", type=int, default=3000)
    parser.add_argument("--algorithms", nargs="+", default=list(NIAPY), choices=list(NIAPY))
    options = parser.parse_args()
    for source in options.data:
        rows, seconds = material(source, 1).training(0), {}
        table = pd.DataFrame(index=pd.Index(options.algorithms, name=f"{source.stem}, {len(rows)} × {rows.bits}"))
        for library in LIBRARIES:
            seeds = range(5 if library == "mpoxray" else 1)
            times, masks = timed(library, [(n, rows, options.evaluations, s) for n in table.index for s in seeds])
            seconds[library], sizes = (each.reshape(len(table), -1).mean(axis=1) for each in (times, masks.sum(axis=1)))
            table[library] = [f"{each:.2f} s ({size:.0f})" for each, size in zip(seconds[library], sizes, strict=True)]
        table["faster peer / ours"] = (np.minimum(seconds["mafese"], seconds["NiaPy"]) / seconds["mpoxray"]).round(1)
        print_table(table)


if __name__ == "__main__":
    main()
