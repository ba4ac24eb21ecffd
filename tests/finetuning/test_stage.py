"""The stage's plan, searches and resources, without a running Ray."""

import math
from dataclasses import replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

import searchers
from launch.cluster import Cluster
from launch.finetuning.resources import allot
from launch.finetuning.search import Search
from launch.finetuning.training import STOP, Answer
from launch.study.finetune import Finetune
from launch.study.plan import EVERYTHING
from launch.study.reading import read_study
from launch.work import Order, perform
from launch.workers import Crew
from mpoxray.classifier import Classifier
from mpoxray.errors import InputError
from mpoxray.features.embedding import Embedder
from mpoxray.predictor import load

SEARCH = ["finetune.searchers=gwo", "finetune.population=4", "finetune.evaluations=12"]
SEARCH += ["finetune.space={dropout: {uniform: [0, 0.5]}, epochs: 9}"]


def test_nothing_learns_from_test_images(subject_of, alone, tmp_path):
    subject, (task,) = subject_of("finetune.patience=2", "finetune.balance=true")
    pixels, test = subject.extraction.decoding.pixels(subject.dataset.content.paths), subject.tests[0]
    pixels[np.flatnonzero(test)[1:]] = 0  # the first test image stays, to show that its prediction does too
    labels = np.where(test, (subject.dataset.labels + 1) % len(subject.dataset.classes), subject.dataset.labels)
    run, twin = alone(subject, task, tmp_path / "a"), alone(subject, task, tmp_path / "b", pixels, labels)
    assert (run.fitness, run.history) == (twin.fitness, twin.history)
    assert run.probabilities[0].tolist() == twin.probabilities[0].tolist()
    assert run.probabilities[1].tolist() != twin.probabilities[1].tolist()


def test_the_model_of_frozen_features_segments_and_joins_as_its_study_did(subject_of, tmp_path):
    stages = ["finetune=null", "final={features: all, heads: linear}", "backbone.compare=test_convnext"]
    subject, tasks = subject_of(
        *stages, "features.colours=4", "features.backbones=[test_efficientnet, test_resnet]", "features.views=1"
    )
    extraction, images = subject.extraction, subject.dataset.content
    embedders = [Embedder(extraction.backbones[name]) for name in extraction.frozen]
    values = np.block(
        [[each.files(images.paths, images.digests, view) for each in embedders] for view in extraction.views]
    )
    material = subject.material(values)
    compared, _, run = (perform(Order(task, 0), material) for task in tasks)
    assert compared.n_features == extraction.backbones["test_convnext"].width
    subject.save_model(run, tmp_path)
    model = load(tmp_path)
    expected = model.classifier.probabilities(material.rows.values)
    np.testing.assert_allclose(model.predict(images.paths)[subject.dataset.classes], expected, atol=2e-3)


def test_a_run_chooses_only_within_its_repeat_and_survives_a_new_backbone(subject_of):
    two = ["finetune.backbones=[test_resnet, test_convnext]", "repeats=2"]
    tasks = {task.key: task for task in subject_of(*two, "finetune.join=2", "final={finetuned: lstm}")[1]}
    assert [task.method for task in tasks.values() if task.repeat == EVERYTHING][2:] == ["lstm", "final"]
    assert all(tasks[key].repeat == task.repeat for task in tasks.values() for key in task.among)
    assert {task.key for task in subject_of("repeats=2")[1]} < set(tasks)
    assert not {task.key for task in subject_of("repeats=2", "features.colours=5")[1]} & set(tasks)


def spend(search, count):
    """Score up to `count` candidates, each generation in reverse. Returns the last message and what comes next."""
    message = None
    while count > 0:
        out = list(iter(search.take, None))
        if out[0].concluded:
            return message, out[0]
        for each in reversed(out[:count]):
            each.folder.mkdir(parents=True)
            message = search.give(each, Answer(abs(each.settings["dropout"] - 0.3)))
        count -= len(out)
    return message, None


def test_a_search_is_the_searchers_own_and_resumes_from_its_losses(subject_of, tmp_path):
    order = Order(subject_of(*SEARCH)[1][-1], 0)
    expected = searchers.create(
        "gwo", dimensions=1, evaluations=12, population=4, seed=order.seed_of("finetune", "gwo")
    )
    searchers.minimise(expected, lambda points: abs(points[:, 0] / 2 - 0.3))
    stored = spend(Search(order, ["test_resnet"], tmp_path / "first"), 6)[0].losses
    resumed = Search(replace(order, replay=stored), ["test_resnet"], tmp_path / "second")
    message, winner = spend(resumed, 99)
    assert len(stored) == 6
    assert message.losses == pytest.approx(expected.losses)
    assert (winner.settings["dropout"], winner.settings["epochs"]) == (pytest.approx(expected.best_point[0] / 2), 9)
    assert set(resumed.folder.iterdir()) <= {winner.folder}


def test_asha_asks_only_the_laggard_to_stop(subject_of, tmp_path):
    search = Search(Order(subject_of(*SEARCH, "finetune.asha=true")[1][-1], 0), ["test_resnet"], tmp_path)
    out = list(iter(search.take, None))
    for each, loss in zip(out, [0.5, 0.4, 0.9, 0.1], strict=True):
        search.hear(each, {"epoch": 1, "validation_loss": loss})
    assert [(each.folder / STOP).exists() for each in out] == [False, False, True, False]


def test_a_search_whose_candidates_all_fail_fails_and_stores_nothing(subject_of, tmp_path):
    search = Search(Order(subject_of(*SEARCH)[1][-1], 0), ["test_resnet"], tmp_path)
    told = [search.give(search.take(), Answer(math.inf, failure="No memory.")) for _ in range(12)]
    assert not any(message.losses for message in told)
    assert told[-1].failure == "All 12 candidates failed. The last: No memory."


@pytest.mark.parametrize(
    ("asked", "offers", "trainings", "expected"),
    [
        ({}, [(2, 0)], 5, (Crew(1, 1, 0), 2)),
        ({}, [(16, 0)], 4, (Crew(1, 4, 0), 4)),
        ({"workers": 2}, [(2, 0)], 5, (Crew(2, 1, 0), 1)),
        ({}, [(16, 2)], 5, (Crew(1, 1, 1), 2)),
        ({"gpus": 0.4}, [(16, 2)], 5, (Crew(1, 1, 0.4), 4)),
        ({"workers": 2}, [(4, 0), (8, 1), (8, 1)], 5, (Crew(2, 1, 1), 1)),
        ({"workers": 3}, [(2, 0)], 5, None),
        ({"gpus": 0.5}, [(2, 0)], 5, None),
        ({"cpus": 3}, [(2, 0), (2, 0)], 5, None),
    ],
)
def test_resources_follow_the_cluster(asked, offers, trainings, expected):
    cpus, gpus = map(sum, zip(*offers, strict=True))
    nodes = [{"CPU": cores, "GPU": cards} for cores, cards in offers]
    arguments = Finetune(**asked), Cluster(cpus, gpus, None, "", most_gpus=gpus), nodes, trainings
    if expected:
        assert allot(*arguments) == expected
    else:
        with pytest.raises(InputError, match="can never give"):
            allot(*arguments)


@pytest.mark.parametrize(
    ("override", "said"),
    [
        ("finetune.optimizer=adam", "Did you mean 'optimiser'"),
        ("finetune.space={dropout: {uniform: [0, 1]}}", "dropout can be 1"),
        ("finetune.space={backbone: [a, b]}", "finetune.backbones"),
        ("finetune.join=2", "at least as many"),
        ("finetune.gpus=2", "finetune.gpus"),
        ("final.finetuned=lstm", "needs stage finetune"),
    ],
)
def test_a_wrong_key_is_explained(override, said):
    with pytest.raises(InputError, match=said):
        read_study("default", [override])


@pytest.mark.parametrize("telling", ["test_resnet", "test_convnext"])
def test_final_can_take_one_backbone_alone_and_the_model_then_holds_no_other(subject_of, telling, tmp_path):
    subject, tasks = subject_of("finetune=null", "final={features: [all, each], heads: knn}")
    images = subject.dataset.content.paths
    blocks = {name: backbone.embed(images) for name, backbone in subject.extraction.backbones.items()}
    rng, own = np.random.default_rng(0), blocks[telling]
    values = np.hstack([each if name == telling else rng.normal(size=each.shape) for name, each in blocks.items()])
    material, labels = subject.material(values), KMeans(3, random_state=0).fit_predict(scale(own.astype(float)))
    run = perform(Order(tasks[-1], 0), replace(material, rows=replace(material.rows, labels=labels)))
    assert (run.settings["features"], run.n_features) == (telling, own.shape[1])
    subject.save_model(run, tmp_path)
    model = load(tmp_path)
    assert [backbone.name for backbone in model.backbones] == [telling]
    expected = Classifier("knn", {}, run.state).probabilities(values)
    np.testing.assert_allclose(model.predict(images)[model.classes], expected, atol=1e-6)
