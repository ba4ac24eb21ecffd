import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn

from mpoxray.classifier import fit_temperature
from mpoxray.final import choose
from mpoxray.heads import FORMULAS, HEADS
from mpoxray.heads.network import first_weights
from mpoxray.heads.products import BLOCK, GROUP, Matrix, every, multiply_sparse, nonzero_rows, padded
from mpoxray.lanes import WIDTH
from mpoxray.rows import Rows
from mpoxray.search import Effort
from mpoxray.training import Preparation, Trainer
from mpoxray.trees import grow
from mpoxray.tuning import TuningOptions, TuningProblem

ALL = np.ones(7, dtype=bool)


def problem(classes=3, count=150):
    """Training rows, some of them repeated, and new values."""
    values, labels = make_classification(count + 50, 7, n_informative=5, n_classes=classes, random_state=0)
    rows = Rows.plain(values[:count] * 5 + 3, labels[:count])
    return rows.take(np.r_[:count, :20]), values[count:] * 5 + 3


def reference(estimator, rows, new):
    scaler = StandardScaler().fit(rows.values)
    return estimator.fit(scaler.transform(rows.values), rows.labels), scaler.transform(new)


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_svm_and_knn_heads_predict_as_scikit_learn_does(classes):
    rows, new = problem(classes)
    trainer = Trainer(rows, ALL, 0)
    fitted, scaled = reference(LogisticRegression(C=0.5), rows, new)
    np.testing.assert_allclose(
        trainer.fit("linear", {"C": 0.5}).probabilities(new), fitted.predict_proba(scaled), atol=1e-3
    )
    fitted, scaled = reference(OneVsRestClassifier(SVC(C=3, gamma=2 / 7)), rows, new)
    margins = trainer.fit("svm", {"C": 3, "gamma": 2}).raw(new)
    np.testing.assert_allclose(margins[:, 1] if classes == 2 else margins, fitted.decision_function(scaled), atol=1e-2)
    rows = rows.take(np.arange(150))
    fitted, scaled = reference(KNeighborsClassifier(), rows, new)
    expected = (5 * fitted.predict_proba(scaled) + 0.5 / classes) / 5.5
    np.testing.assert_allclose(Trainer(rows, ALL, 0).fit("knn", {}).probabilities(new), expected)


def test_the_knn_head_lets_all_tied_neighbours_vote():
    rows = Rows.plain(np.array([[0.0]] * 2 + [[1.0]] * 3 + [[-1.0]] * 4 + [[5.0]]), np.array([0] * 5 + [1] * 5))
    chances = Trainer(rows, ALL[:1], 0).fit("knn", {}).probabilities(np.array([[0.0], [1.0]]))
    np.testing.assert_allclose(chances * [[9.5], [5.5]] - 0.25, [[5, 4], [5, 0]], atol=1e-9)


class Cnn(nn.Module):
    def __init__(self, filters, activation):
        super().__init__()
        self.convolve, self.dense, self.out = nn.Conv1d(1, filters, 2), nn.Linear(filters, 4), nn.Linear(12, 3)
        self.activation = activation

    def forward(self, x):
        x = self.activation(self.dense(self.activation(self.convolve(x[:, None])).transpose(1, 2)))
        return self.out(nn.functional.max_pool1d(x.transpose(1, 2), 2).transpose(1, 2).flatten(1))


@pytest.mark.parametrize(("name", "activation"), [("relu", nn.ReLU()), ("gelu", nn.GELU()), ("tanh", nn.Tanh())])
@pytest.mark.parametrize(("head", "width"), [("mlp", 9), ("mlp", 150), ("cnn", 6), ("cnn", 70)])
def test_networks_train_as_torch_trains_them(head, width, name, activation):
    rows, new = problem()
    settings = {"epochs": 4, "batch_size": 32, "learning_rate": 0.01, "activation": name}
    if head == "mlp":
        settings |= {"layers": 2, "width": width, "last_width": 5}
        network = nn.Sequential(nn.Linear(7, width), activation, nn.Linear(width, 5), activation, nn.Linear(5, 3))
    else:
        settings |= {"filters": width, "units": 4}
        network = Cnn(width, activation)
    layers = [each for each in network.modules() if hasattr(each, "weight")]
    shapes, rng = [(layer.weight[0].numel(), len(layer.bias)) for layer in layers], np.random.default_rng(5)
    starts = [torch.tensor(each).float() for each in first_weights(np.array(shapes), rng)]
    for layer, start in zip(layers, starts, strict=True):
        layer.weight.data, layer.bias.data = start[:-1].T.reshape(layer.weight.shape).clone(), start[-1].clone()
    scaler, optimiser = StandardScaler().fit(rows.values), torch.optim.Adam(network.parameters(), 0.01)
    values, labels = torch.tensor(scaler.transform(rows.values)).float(), torch.tensor(rows.labels)
    for _ in range(4):
        for batch in torch.tensor(rng.permutation(len(rows))).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(values[batch]), labels[batch]).backward()
            optimiser.step()
    expected = network(torch.tensor(scaler.transform(new)).float()).detach()
    np.testing.assert_allclose(Trainer(rows, ALL, 5).fit(head, settings).raw(new), expected, atol=1e-3)


@given(st.integers(0, 10_000), st.integers(1, 200), st.integers(1, BLOCK), st.integers(1, 70), st.floats(0, 1))
def test_skipping_zeros_gives_the_whole_product(seed, rows, inputs, units, share):
    rng, width = np.random.default_rng(seed), padded(units, WIDTH)
    values, error = rng.standard_normal((rows, inputs), "f4"), rng.standard_normal((rows, width), "f4")
    error *= rng.random(error.shape) < share
    room, out = np.full((GROUP + width, BLOCK), np.nan, "f4"), np.full((BLOCK, width), np.nan, "f4")
    left = Matrix(values.ravel(), every(inputs, 1), every(rows, inputs))
    multiply_sparse(left, error, nonzero_rows(error, rows), room, out)
    np.testing.assert_allclose(out[:inputs], values.T @ error, atol=1e-4)


def test_early_stopping_keeps_a_network_from_learning_noise():
    rng = np.random.default_rng(0)
    rows, new = Rows.plain(rng.normal(size=(200, 7)), rng.integers(2, size=200)), rng.normal(size=(200, 7))
    settings = {"epochs": 300, "learning_rate": 0.01}
    sure = {
        stop: Trainer(rows, ALL, 0, Preparation(early_stopping=stop))
        .fit("mlp", settings)
        .probabilities(new)
        .max(1)
        .mean()
        for stop in (False, True)
    }
    assert sure[True] < 0.7 < 0.9 < sure[False]


def test_smoteenn_evens_out_the_training_rows_and_leaves_the_stopping_rows_real():
    values, labels = make_classification(400, 7, weights=[0.9], class_sep=2, random_state=0)
    trainer = Trainer(Rows.plain(values, labels), ALL, 0, Preparation(resample="smoteenn", early_stopping=True))
    assert trainer.lesson.rows.labels.mean() == pytest.approx(0.5, abs=0.05)
    assert len(trainer.lesson.stopping) == 80
    assert np.isin(trainer.lesson.stopping.values[:, 0], trainer.scaling.apply(values)[:, 0]).all()


@pytest.mark.parametrize("head", list(HEADS))
def test_missing_values_constant_columns_and_an_absent_class(head):
    rows, new = problem()
    rows = rows.take(rows.labels != 1)
    rows.values[:, 0], rows.values[::3, 1] = 0.1, np.nan
    classifier = Trainer(rows, ALL, 0).fit(head, {})
    changed = new.copy()
    new[:, 1], changed[:, 0], changed[:, 1] = np.nan, 1e6, np.nanmean(rows.values[:, 1])
    np.testing.assert_allclose(classifier.probabilities(new), classifier.probabilities(changed))
    assert set(classifier.probabilities(new).argmax(axis=1)) == {0, 2}


def test_the_temperature_undoes_a_known_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(20_000, 3))
    labels = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(4 * logits, Rows.plain(logits, labels)) == pytest.approx(4, rel=0.05)


def test_tuning_escapes_bad_settings_and_counts_divergence_as_failure():
    rows, _ = problem(count=300)
    options = TuningOptions(space={"learning_rate": [1e-7, 1e-2, 1e30], "epochs": 30})
    tuned = TuningProblem(rows, ALL, options, 0).search(Effort("random", 12, 4, 0))
    assert tuned.classifier.settings.learning_rate == 1e-2
    assert tuned.fitness == tuned.losses.min() < 0.4
    assert np.isinf(tuned.losses).any()


def test_final_is_not_taken_in_by_a_mask_that_only_fits_the_rows_it_saw():
    rng = np.random.default_rng(0)
    rows = Rows.plain(rng.normal(size=(100, 3000)), np.arange(100) % 2)

    def lucky(part):
        gap = np.abs(part.values[part.labels == 0].mean(0) - part.values[part.labels == 1].mean(0))
        return gap >= np.sort(gap)[-40]

    assert choose(rows, {"lucky": lucky}, ["linear"], 0).error > 0.35
    assert choose(rows, {"leaked": lambda part: lucky(rows)}, ["linear"], 0).error < 0.1


def test_final_takes_a_mask_and_head_that_earn_it_and_the_first_of_equals():
    values = np.random.default_rng(0).normal(size=(300, 40))
    rows = Rows.plain(values, values[:, 0] * values[:, 1] > 0)
    pair = np.arange(40) < 2
    won = choose(
        rows, {"all": lambda _: pair | True, "pair": lambda _: pair, "twin": lambda _: pair}, ["linear", "svm"], 0
    )
    assert (won.features, won.classifier.head) == ("pair", "svm")


def test_a_blend_is_the_mean_of_its_members_and_beats_each_where_they_know_different_things():
    values = np.random.default_rng(0).normal(size=(900, 5))
    rows = Rows.plain(values, values[:, 1] + values[:, 4] > 0)
    known, new = rows.take(np.arange(300)), rows.take(np.arange(300, 900))
    masks = {"left": np.arange(5) < 2, "right": np.arange(5) > 2}
    maskers = {name: lambda _, mask=mask: mask for name, mask in masks.items()}
    won, alone = (choose(known, maskers, heads, 0) for heads in (["linear", "blend"], ["linear"]))
    assert (won.features, won.mask.tolist()) == ("left and right", [True, True, False, True, True])
    right = [np.mean(each.classifier.raw(new.values).argmax(axis=1) == new.labels) for each in (won, alone)]
    assert right[0] > 0.9 > 0.8 > right[1]
    mean = 0
    for number, member in enumerate(won.classifier.settings.members):
        temperature = float(getattr(won.classifier.fitted, f"temperature_{number}"))
        own = Trainer(known, masks[member.features], 0).fit(member.head, member.settings, temperature)
        mean += member.share * own.probabilities(new.values)
    np.testing.assert_allclose(np.exp(won.classifier.raw(new.values)), mean)


def test_the_svms_sample_keeps_a_rare_class(monkeypatch):
    monkeypatch.setattr("mpoxray.heads.svm.MOST_ROWS", 50)
    values = np.random.default_rng(0).normal(size=(2000, 7))
    values[:3] += 4
    for seed in range(5):
        classifier = Trainer(Rows.plain(values, np.arange(2000) < 3), ALL, seed).fit("svm", {"C": 1000})
        assert classifier.raw(values[:6]).argmax(axis=1).tolist() == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("head", ["svm", "mlp"])
def test_a_category_that_only_other_rows_have_changes_nothing(head):
    rows, new = problem()
    wider = replace(rows, values=np.pad(rows.values, ((0, 0), (0, 1))), sources=np.r_[:7, 6])
    expected = Trainer(rows, ALL, 0).fit(head, {}).raw(new)
    found = Trainer(wider, ALL, 0).fit(head, {}).raw(np.pad(new, ((0, 0), (0, 1)), constant_values=1))
    np.testing.assert_array_equal(found, expected)


def test_final_stops_searching_for_a_mask_that_is_far_behind():
    values = np.random.default_rng(0).normal(size=(400, 4))
    rows, searched = Rows.plain(values, values[:, 0] > 0), []

    def masker(name, mask):
        return lambda part: searched.append(name) or np.array(mask, dtype=bool)

    masks = {"noise": [0, 1, 1, 1], "close": [1, 1, 0, 0], "exact": [1, 0, 0, 0]}
    won = choose(rows, {name: masker(name, mask) for name, mask in masks.items()}, ["linear"], 0)
    assert won.error < 0.03
    assert [searched.count(name) - (name == won.features) for name in masks] == [1, 5, 5]


@pytest.mark.parametrize("classes", [2, 4])
def test_the_forest_predicts_as_well_as_scikit_learns_and_outliers_do_not_hurt_it(classes):
    values, labels = make_classification(2400, 7, n_informative=5, n_classes=classes, random_state=1)
    theirs = ExtraTreesClassifier(200, random_state=0).fit(values[:400], labels[:400]).predict(values[400:])
    for changed in (values, np.exp(3 * values)):
        ours = Trainer(Rows.plain(changed[:400], labels[:400]), ALL, 0).fit("forest", {}).raw(changed[400:]).argmax(1)
        assert np.mean(ours == labels[400:]) > np.mean(theirs == labels[400:]) - 0.025


@given(st.integers(0, 1000), st.integers(2, 60), st.integers(1, 5))
def test_a_grown_forest_gives_each_training_pattern_its_own_class_shares(seed, count, columns):
    rng = np.random.default_rng(seed)
    rows = Rows.plain(rng.integers(3, size=(count, columns)), np.arange(count) % 2)
    alike = (rows.values[:, None] == rows.values).all(axis=2)
    found = Trainer(rows, ALL[:columns], seed).fit("forest", {"trees": 3}).probabilities(rows.values)
    np.testing.assert_allclose(found, (alike @ rows.targets / alike.sum(axis=1)[:, None] + 0.01) / 1.02, atol=1e-6)


def test_a_trees_gains_add_up_to_the_gini_impurity_that_it_removes():
    rows, _ = problem()
    forest = grow(rows, np.ones(len(rows)), 1, 2, 32, 0)
    assert forest.gains.sum() == pytest.approx(len(rows) * (1 - (rows.targets.mean(axis=0) ** 2).sum()))


def test_a_network_is_the_same_whether_its_code_was_just_compiled_or_cached(tmp_path):
    code = """
import numpy as np
from mpoxray.heads import base, mlp
from mpoxray.rows import Rows
rows = Rows.plain(np.random.default_rng(0).normal(size=(300, 200)), np.arange(300) % 3)
print(mlp.fit(base.Lesson(rows, None, 0), mlp.MlpSettings(epochs=3))["weight_0"].sum())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (float(subprocess.check_output([sys.executable, "-c", code], env=environment)) for _ in range(2))
    assert first == second
    assert list(tmp_path.rglob("*run_epoch*"))


def test_a_forests_size_does_not_grow_with_the_classes():
    values = np.random.default_rng(0).normal(size=(3000, 7))
    trainers = (Trainer(Rows.plain(values, np.arange(3000) % classes), ALL, 0) for classes in (10, 200))
    few, many = (each.fit("forest", {"trees": 2}).fitted.shares.numel() for each in trainers)
    assert many < 2 * few


def test_a_candidate_that_gives_no_numbers_never_wins(monkeypatch):
    broken = replace(HEADS["knn"], logits=lambda values, *_: values[:, :2] * torch.nan)
    monkeypatch.setitem(FORMULAS, "knn", broken)
    assert choose(problem(2, 20)[0], {"all": lambda _: ALL}, ["knn", "linear", "blend"], 0).classifier.head == "linear"
