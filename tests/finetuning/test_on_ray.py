"""Fine-tuning and extraction on a real Ray of two cores."""

import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
import ray

from launch import embedders
from launch.cluster import embedded
from launch.dispatch import dispatch
from launch.folder import StudyFolder
from launch.ledger import Ledger
from launch.progress import meter
from launch.study.plan import EVERYTHING
from mpoxray.features.embedding import View
from mpoxray.finetuning.team import Team
from mpoxray.predictor import load


@pytest.fixture(scope="module")
def cluster():
    with embedded(2) as running:
        yield running


def perform(subject, tasks, cluster, out):
    out.mkdir()
    ledger = Ledger(tasks, 0, StudyFolder(out))
    with meter() as shown:
        finetuning = subject.finetuning(ledger, cluster)
        if ledger.ready:
            dispatch(ledger, subject.material(subject.values(cluster, shown)), cluster, "test")
        finetuning.run(shown)
    assert not ledger.failures
    assert not (out / "checkpoints").exists()
    return {(task.method, task.repeat): ledger.run(task.key) for task in tasks}


def kill_a_worker(out, listening):
    """Once there is a checkpoint. Only this test's own descendants are looked at."""
    deadline = time.monotonic() + 200
    while not list(out.glob("checkpoints/*/*/validated.pt")) and time.monotonic() < deadline:
        time.sleep(0.02)
    workers = []
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            workers += [child] * ("RayTrainWorker" in " ".join(child.cmdline()))
    listening += [each.laddr.ip for worker in workers for each in worker.net_connections() if each.status == "LISTEN"]
    workers[-1].kill()


def test_two_workers_give_the_model_of_one_although_one_is_killed(subject_of, alone, cluster, tmp_path):
    plain = "batch_norm: frozen, dropout: 0, augment: none, optimiser: sgd, batch_size: 7, learning_rate: 0.05"
    stage = f"finetune={{backbones: test_resnet, epochs: 15, refit: false, workers: 2, checkpoint_seconds: 0, {plain}}}"
    (subject, tasks), listening = subject_of(stage), []
    threading.Thread(target=kill_a_worker, args=(tmp_path / "out", listening), daemon=True).start()
    (two,), one = perform(subject, tasks, cluster, tmp_path / "out").values(), alone(subject, tasks[0], tmp_path)
    assert listening and all(ip.endswith(("127.0.0.1", "::1")) for ip in listening)
    assert len(two.probabilities) == subject.tests[0].sum()
    np.testing.assert_allclose(two.probabilities, one.probabilities, atol=1e-3)
    for curve in one.history:
        np.testing.assert_allclose(two.history[curve], one.history[curve], atol=1e-4)
    assert one.history["loss"][-1] < one.history["loss"][0] - 0.01


def test_a_study_compares_searches_joins_and_saves_its_model(subject_of, cluster, tmp_path, capsys):
    names = "[test_resnet, test_efficientnet, test_convnext]"
    search = "searchers: random, evaluations: 6, space: {learning_rate: [0.001, 1e30]}"
    subject, tasks = subject_of(
        f"finetune={{backbones: {names}, epochs: 2, join: 2, refit: false, {search}}}",
        "backbone.compare=[test_resnet, test_resnet+test_convnext]",
        "features.views=1",
        "final={finetuned: lstm}",
    )
    runs = perform(subject, tasks, cluster, tmp_path / "out")
    widths = {name: backbone.width for name, backbone in subject.extraction.backbones.items()}
    assert runs["test_resnet+test_convnext", 0].n_features == widths["test_resnet"] + widths["test_convnext"]

    for repeat in (0, EVERYTHING):
        best = sorted(subject.study.finetune.backbones, key=lambda name: runs[name, repeat].fitness)
        assert runs["final", repeat].settings["backbone"] == "+".join(best[:2])
    assert runs["final", 0].metrics["accuracy"] == runs["lstm", 0].metrics["accuracy"]

    searched = runs["random", 0]
    failed = int(np.isinf(searched.losses).sum())
    assert 0 < failed < 6 == searched.evaluations
    assert (searched.fitness, searched.settings["learning_rate"]) == (searched.losses.min(), 0.001)
    assert capsys.readouterr().err.count("the search goes on") == failed

    subject.save_model(runs["final", EVERYTHING], tmp_path / "model")
    predicted = load(tmp_path / "model").predict(subject.dataset.content.paths[:3])
    np.testing.assert_allclose(predicted[subject.dataset.classes].sum(axis=1), 1)


def test_train_workers_extract_what_one_process_does_and_need_not_meet(subject_of, cluster, monkeypatch):
    subject, embed_shard = subject_of()[0], embedders._embed_shard

    def apart(*arguments):  # on nodes that share no folder, a meeting through a file would never end
        assert Team().size == 1
        embed_shard(*arguments)

    monkeypatch.setattr(embedders, "_embed_shard", apart)
    backbone, images, found = subject.extraction.backbones["test_resnet"], subject.dataset.content, []
    batches = embedders._batches(dict(zip(images.digests, images.paths, strict=True)), 8)
    view = View(subject.extraction.decoding)
    embedders.on_train_workers(
        ray.put(backbone), view, batches, cluster, lambda *pair: found.extend(zip(*pair, strict=True))
    )
    assert sorted(digest for digest, _ in found) == sorted(images.digests)
    np.testing.assert_allclose([dict(found)[each] for each in images.digests], backbone.embed(images.paths), atol=1e-4)
