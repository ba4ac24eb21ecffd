"""The numbers behind the figures, against independent answers."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from launch.report.figures.canvas import shorts, study_looks
from launch.report.predictions import Predictions, pooled
from launch.statistics.comparison import compare
from launch.statistics.design import Design
from launch.statistics.sample import sample_of
from launch.statistics.stability import stability
from launch.statistics.ties import mean_ranks, tied_sets


def test_the_confusion_matrix_pools_the_repeats(results):
    predicted = np.concatenate([run.probabilities.argmax(axis=1) for run in results.runs if run.stage == "final"])
    labels = np.concatenate([held_out.labels for held_out in results.held_out])
    found = pooled(results, "final", "final").confusion()
    assert found.tolist() == metrics.confusion_matrix(labels, predicted).tolist()


def test_curves_are_scikit_learns_with_weights_and_ties(results):
    found = pooled(results, "select", "all")
    weights = np.random.default_rng(0).random(len(found.labels))
    found = replace(found, weights=weights, probabilities=found.probabilities.round(1))
    alarms, recall, precision = found.sweep(2)
    given = found.labels == 2, found.probabilities[:, 2]
    expected = metrics.roc_curve(*given, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([alarms, recall], [expected[0][1:], expected[1][1:]])
    np.testing.assert_allclose(precision, metrics.precision_recall_curve(*given, sample_weight=weights)[0][-2::-1])


def test_calibration_and_mistakes_worked_by_hand():
    chances = np.array([0.9, 0.9, 0.9, 0.9, 0.6, 0.4])
    labels, groups = np.array([1, 1, 0, 0, 0, 0]), np.array(list("ppqqrr"))
    found = Predictions(labels, np.c_[1 - chances, chances], np.ones(6), groups, list("aabcdd"))
    np.testing.assert_allclose(found.calibration(), [[0.6, 0.9], [0.5, 0.5], [1 / 3, 2 / 3]])
    worst = [(one.item, one.taken_for, round(one.chance, 6), one.wrong, one.tested) for one in found.mistakes(5)]
    assert worst == [("b", 1, 0.1, 1, 1), ("d", 1, 0.5, 1, 2)]  # c is in the group of b


@pytest.mark.parametrize("reference", [None, "3"])
@pytest.mark.parametrize("seed", range(5))
def test_the_rank_diagram_joins_exactly_the_pairs_without_a_winner(seed, reference):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(np.arange(8) / 2, random.choice([0.1, 2], 8), (20, 8))).rename(columns=str)
    comparison = compare(sample_of(table, "error"), Design(), reference)
    ranks = mean_ranks(comparison)
    assert ranks == pytest.approx(table.rank(axis=1).mean().to_dict())
    joined = {frozenset(pair) for members in tied_sets(comparison, list(ranks)) for pair in combinations(members, 2)}
    assert joined == {frozenset((pair.a, pair.b)) for pair in comparison.pairs if pair.p_holm >= 0.05}


def test_stability_is_kunchevas_index_for_masks_of_one_size():
    random = np.random.default_rng(0)
    masks = np.array([np.argsort(np.argsort(np.arange(20) + 6 * random.normal(size=20))) < 5 for _ in range(9)])
    shared = np.mean([(first & second).sum() for first, second in combinations(masks, 2)])
    assert stability(masks) == pytest.approx((shared * 20 - 5**2) / (5 * (20 - 5)))
    assert stability(masks[[0, 0]]) == 1
    assert stability(masks[:1]) is None


def test_a_searcher_keeps_its_colour_with_any_mask():
    looks = study_looks(
        [*product(["backbone"], ["a", "a+b"]), ("select", "guided"), *product(["tune"], ["gwo", "gwo+guided"])]
    )
    assert looks["a"].colour != looks["a+b"].colour
    assert looks["gwo"].colour == looks["gwo+guided"].colour != looks["guided"].colour
    assert looks["gwo"].marker != looks["gwo+guided"].marker


def test_a_handful_of_predictions_is_no_bin_of_its_own():
    chances = np.repeat([0.6, 0.9, 0.95], [40, 59, 1])
    labels = np.r_[np.ones(99, dtype=int), 0]
    found = Predictions(labels, np.c_[1 - chances, chances], np.ones(100), np.zeros(100, dtype=str), [])
    np.testing.assert_allclose(found.calibration(), [[0.6, (59 * 0.9 + 0.95) / 60], [1, 59 / 60], [0.4, 0.6]])


def test_a_class_counts_its_tested_items_once(study):
    results = study({"final": {"final": 3}}, repeats=3, fixed_test=True)
    assert pooled(results, "final", "final").tested().tolist() == [40, 40, 40]  # of 200 in the data


def test_long_names_that_differ_in_the_middle_get_labels_that_differ():
    names = ["gwo", *(f"mobilenetv3_small_{width}.lamb_in1k" for width in ("050", "075", "100"))]
    assert shorts(names) == ["gwo", "…ll_050.lamb_in1k", "…ll_075.lamb_in1k", "…ll_100.lamb_in1k"]
