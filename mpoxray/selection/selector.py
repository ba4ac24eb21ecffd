"""Feature selection as a scikit-learn estimator."""

from typing import Any, Self

import numba
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import ThreadpoolController

from mpoxray.rows import Bits, Rows
from mpoxray.search import Effort
from mpoxray.selection.search import MaskOptions, MaskProblem

_BLAS = ThreadpoolController()


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns that a searcher finds best for classification.

    The fitness, alpha × error + (1 - alpha) × share of columns kept, comes from inner folds of the rows given
    to `fit`, standardised. It is flattered by the search: judge a selection on other rows.

    Parameters
    ----------
    searcher : a name, `module:Class` or a `searchers.Searcher` class; `searcher_params` are its own parameters
    evaluations, population : the budget in masks, and the size of a generation
    scorer : "knn", "linear" or a scikit-learn classifier
    validation : "cv" for five folds, or "holdout" for one fifth
    balanced : whether every class counts alike in the error
    start : "random" or "ranked"; `guided` always starts from rankings
    max_features : the most columns that a mask may keep
    transfer : "threshold", "s1" to "s4", "v1" to "v4", or a function from [-8, 8] to the chance of a set bit

    Attributes
    ----------
    support_ : the mask
    fitness_, error_ : its fitness and inner error
    losses_ : the fitness of every mask tried, in order
    folds_ : the inner fold of each row; "holdout" validates on fold 0
    """

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        searcher: Any = "guided",
        *,
        evaluations: int = 300,
        population: int = 30,
        scorer: Any = "knn",
        validation: str = "cv",
        alpha: float = 0.99,
        balanced: bool = False,
        start: str = "random",
        max_features: int | None = None,
        transfer: Any = "threshold",
        searcher_params: dict[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.searcher = searcher
        self.evaluations = evaluations
        self.population = population
        self.scorer = scorer
        self.validation = validation
        self.alpha = alpha
        self.balanced = balanced
        self.start = start
        self.max_features = max_features
        self.transfer = transfer
        self.searcher_params = searcher_params
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search for a mask. Rows that share a value in `groups` stay in one inner fold."""
        options = MaskOptions(**{name: getattr(self, name) for name in MaskOptions.model_fields})
        values, labels = validate_data(self, X, y, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2)
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        rows = Rows.plain(values, labels, None if groups is None else column_or_1d(groups))
        if rows.classes < 2:
            raise ValueError("y holds one class, and selection needs at least two.")
        seed, fold_seed = check_random_state(self.random_state).randint(2**31, size=2).tolist()
        effort = Effort(self.searcher, self.evaluations, self.population, seed, self.searcher_params or {})
        with _BLAS.limit(limits=1):  # the matrices are too small to share out, so a generation's masks are
            problem = MaskProblem(rows, options, fold_seed, numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
            found = problem.search(effort)
        self.support_, self.fitness_, self.error_, self.losses_ = found.mask, found.fitness, found.error, found.losses
        self.folds_ = problem.folds.of_row
        return self

    def _get_support_mask(self) -> Bits:
        check_is_fitted(self)
        return np.asarray(self.support_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
