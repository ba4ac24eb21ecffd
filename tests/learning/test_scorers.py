from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from mpoxray.rows import Rows
from mpoxray.selection import knn
from mpoxray.selection.fitness import Fitness, make_scorer
from mpoxray.selection.route import plan_route
from mpoxray.splits import Folds

SEEDS = st.integers(0, 10_000)
VALIDATIONS = st.sampled_from(["cv", "holdout"])


def noisy_rows(rng, count, columns, classes):
    labels = np.arange(count) % classes
    return Rows.plain(rng.standard_t(3, (count, columns)) + 0.3 * (labels[:, None] % 3), labels).standardised()


def wandering_masks(rng, count, columns):
    """Each a few bits from the last, so that they share most of their columns."""
    masks = np.logical_xor.accumulate(np.vstack([rng.random(columns) < 0.6, rng.random((count, columns)) < 0.03]))
    masks[:, 0] = True
    return masks


def by_scikit_learn(estimator, rows, folds, mask):
    return cross_val_predict(estimator, rows.values[:, mask], rows.labels, cv=PredefinedSplit(folds.of_row))[
        folds.validated
    ]


def by_definition(rows, folds, mask):
    """All neighbours as near as the fifth vote."""
    distances = cdist(rows.values[:, mask], rows.values[:, mask], "sqeuclidean")
    distances[folds.of_row[:, None] == folds.of_row] = np.inf
    fifth = np.sort(distances, axis=1)[:, [min(4, len(rows) - 1)]]
    voting = np.isfinite(distances) & (distances <= fifth * (1 + 1e-9))
    return (voting @ rows.targets).argmax(axis=1)[folds.validated]


@given(SEEDS, st.integers(40, 150), st.integers(1, 120), st.integers(2, 7), VALIDATIONS)
def test_knn_predicts_as_scikit_learn_does(seed, count, columns, classes, validation):
    rng = np.random.default_rng(seed)
    rows = noisy_rows(rng, count, columns, classes)
    folds, masks = Folds.make(rows, validation, seed), wandering_masks(rng, 40, columns)
    predicted = knn.KnnScorer(rows, folds)(masks)
    for index in (0, 20, 40):
        assert predicted[index].tolist() == by_scikit_learn(KNeighborsClassifier(), rows, folds, masks[index]).tolist()


@given(SEEDS, st.integers(4, 200), st.integers(1, 60), st.integers(2, 5), VALIDATIONS)
def test_all_neighbours_tied_at_the_fifth_distance_vote(seed, count, columns, levels, validation):
    rng = np.random.default_rng(seed)
    rows = Rows.plain(rng.integers(levels, size=(count, columns)), np.arange(count) % 3).standardised()
    folds = Folds.make(rows, validation, seed)
    masks = np.vstack([wandering_masks(rng, 8, columns), np.arange(columns) < np.array([[1], [2], [4]])])
    assert knn.KnnScorer(rows, folds)(masks).tolist() == [by_definition(rows, folds, mask).tolist() for mask in masks]


@given(SEEDS, st.integers(1, 300), st.integers(1, 40), st.sampled_from([0.01, 0.1, 0.5]))
def test_the_stops_of_a_route_add_up_to_each_mask(seed, columns, count, flipped):
    rng = np.random.default_rng(seed)
    masks = (rng.random(columns) < 0.5) ^ (rng.random((count, columns)) < flipped)
    masks[np.arange(count), rng.integers(columns, size=count)] = True
    route, sums = plan_route(masks), np.zeros(masks.shape)
    for stop, owner, sign in zip(route.stops, route.owners, route.signs, strict=True):
        np.add.at(sums[owner], route.columns[:stop], sign)
    assert route.served >= 1 and (np.diff(route.stops) >= 0).all()
    np.testing.assert_array_equal(sums[: route.served], masks[: route.served])


def test_a_route_multiplies_a_shared_column_once():
    masks = np.random.default_rng(0).random((30, 1000)) < 0.5
    route = plan_route(masks)
    assert len(set(route.columns)) == len(route.columns) < masks[: route.served].sum() / 3


@given(SEEDS, st.integers(40, 150), st.integers(20, 400), VALIDATIONS)
def test_unrelated_masks_of_any_size_are_scored_together_as_each_alone(seed, count, columns, validation):
    rng = np.random.default_rng(seed)
    rows = noisy_rows(rng, count, columns, 3)
    folds, masks = Folds.make(rows, validation, seed), rng.random((20, columns)) < rng.random((20, 1)) ** 2
    masks[np.arange(20), np.arange(20)] = True
    assert knn.KnnScorer(rows, folds)(masks).tolist() == [by_definition(rows, folds, mask).tolist() for mask in masks]


def test_a_huge_column_that_was_dropped_leaves_no_rounding_behind():
    rng = np.random.default_rng(0)
    rows = noisy_rows(rng, 200, 60, 3)
    rows.values[:, 0] *= 1e4
    folds, masks = Folds.make(rows, "cv", 0), np.array([np.ones(60, bool), np.arange(60) > 0])
    assert knn.KnnScorer(rows, folds)(masks)[1].tolist() == by_definition(rows, folds, masks[1]).tolist()


@pytest.mark.parametrize(
    "values",
    [
        np.tile(np.eye(100), 200),
        np.repeat(np.random.default_rng(3).integers(12, size=(100, 2)), 2500, axis=1),
        np.repeat(np.random.default_rng(3).integers(40, size=(200, 1)), 10_000, axis=1),
    ],
    ids=["one-hot", "few levels", "many levels"],
)
def test_roundings_that_lean_one_way_change_no_vote(values):
    rows = Rows.plain(values, np.random.default_rng(1).integers(3, size=len(values))).standardised()
    folds, masks = Folds.make(rows, "cv", 0), np.arange(values.shape[1]) % np.array([[1], [2], [5]]) == 0
    assert knn.KnnScorer(rows, folds)(masks).tolist() == [by_definition(rows, folds, mask).tolist() for mask in masks]


def test_with_no_column_each_of_two_rows_gets_the_others_class():
    scorer = knn.KnnScorer(Rows.plain(np.array([[-1.0], [1.0]]), np.arange(2)), Folds(np.arange(2), 2))
    assert scorer(np.zeros((1, 1), bool)).tolist() == [[1, 0]]


def test_knn_is_the_same_on_several_threads(monkeypatch):
    rng = np.random.default_rng(1)
    rows = noisy_rows(rng, 300, 100, 4)
    folds, masks = Folds.make(rows, "cv", 0), wandering_masks(rng, 200, 100)
    alone = knn.KnnScorer(rows, folds)(masks)
    monkeypatch.setattr(knn, "THREAD_WORK", 0)
    shared = knn.KnnScorer(rows, folds, threads=3)
    np.testing.assert_array_equal(np.vstack([shared(masks[:1]), shared(masks[1:])]), alone)
    assert shared.threads == 3


@pytest.mark.parametrize("columns", [5, 150], ids=["primal", "dual"])
@pytest.mark.parametrize("validation", ["cv", "holdout"])
def test_the_closed_form_equals_refitting_a_ridge_classifier(columns, validation):
    rows = noisy_rows(np.random.default_rng(2), 90, columns, 3)
    folds, mask = Folds.make(rows, validation, 0), np.arange(columns) != 2
    expected = by_scikit_learn(RidgeClassifier(alpha=columns - 1), rows, folds, mask).tolist()
    assert make_scorer("linear", rows, folds)(mask[None])[0].tolist() == expected
    assert make_scorer(RidgeClassifier(alpha=columns - 1), rows, folds)(mask[None])[0].tolist() == expected


def test_fitness_weighs_the_error_against_the_share_of_source_columns():
    rows = replace(noisy_rows(np.random.default_rng(3), 90, 6, 3), sources=np.array([0, 1, 1, 1, 2, 3]))
    rows = rows.take((rows.labels > 0) | (np.arange(90) < 30))
    folds, mask = Folds.make(rows, "cv", 0), np.array([False, True, False, True])
    predicted = by_scikit_learn(KNeighborsClassifier(), rows, folds, [1, 2, 3, 5])
    errors = {False: np.mean(predicted != rows.labels), True: 1 - balanced_accuracy_score(rows.labels, predicted)}
    assert errors[False] != pytest.approx(errors[True])
    for balanced, error in errors.items():
        fitness = Fitness(rows, folds, "knn", 0.9, balanced)
        assert fitness(np.array([mask, mask & False, mask])) == pytest.approx(
            [0.9 * error + 0.05, np.inf, 0.9 * error + 0.05]
        )
