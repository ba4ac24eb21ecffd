"""Feature matrices in .npz and .mat files, as sheets."""

import math
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import io, sparse

from mpoxray.data import limits
from mpoxray.data.cells import as_text
from mpoxray.data.wording import some
from mpoxray.errors import InputError

MATRIX_SUFFIXES = frozenset({".npz", ".mat"})


def read_matrix(path: Path) -> pd.DataFrame:
    """The file's one matrix as columns `x0`, `x1`, …, then each vector with an entry per row under its own name."""
    try:
        arrays = _npz(path) if path.suffix.lower() == ".npz" else _mat(path)
    except InputError:
        raise
    except (
        ValueError,
        OSError,
        EOFError,
        NotImplementedError,
        zipfile.BadZipFile,
        zlib.error,
        io.matlab.MatReadError,
    ) as error:
        raise InputError(
            f"Cannot read '{path}' ({error}). Save plain arrays of numbers or text; in MATLAB, with -v7."
        ) from error
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    if len(matrices) != 1:
        raise InputError(
            f"'{path}' must hold one matrix of features and a vector of labels, "
            f"but holds {some(arrays, 8) or 'nothing'}."
        )
    matrix = arrays[matrices[0]]
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1}
    lengths = {len(vector) for vector in vectors.values()}
    if len(matrix) not in lengths and matrix.shape[1] in lengths:
        matrix = matrix.T
    limits.check_table(*matrix.shape)
    frame = pd.DataFrame(matrix.astype(np.float64)).add_prefix("x")
    return frame.assign(**{name: _column(vector) for name, vector in vectors.items() if len(vector) == len(matrix)})


def _column(vector: NDArray) -> pd.Series:
    if vector.dtype.kind in "biuf":
        return pd.Series(vector, dtype=np.float64)
    return pd.Series([as_text(cell) or None for cell in vector.astype(str).tolist()], dtype="str")


def _npz(path: Path) -> dict[str, NDArray]:
    limits.check_unpacked(path, limits.SHEET_BYTES, f"'{path}'")
    with np.load(path, allow_pickle=False) as file:
        return {name: np.squeeze(file[name]) for name in file.files}


def _mat(path: Path) -> dict[str, NDArray]:
    for name, shape, _ in io.whosmat(path):
        limits.check(math.prod(shape), limits.CELLS, "cells", f"'{name}' in '{path}'")
    arrays = {name: value for name, value in io.loadmat(path, squeeze_me=True).items() if not name.startswith("__")}
    return {name: value.toarray() if sparse.issparse(value) else np.asarray(value) for name, value in arrays.items()}
