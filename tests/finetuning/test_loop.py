"""The training function, without Ray."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from mpoxray.finetuning.candidate import Diverged, conclude, rate
from mpoxray.finetuning.frozen import cut, freeze
from mpoxray.finetuning.loop import OPTIMISERS, Venue, epoch_order, fit
from mpoxray.finetuning.network import Network
from mpoxray.heads import lstm
from mpoxray.predictor import load

PLAIN = {"batch_norm": "frozen", "dropout": 0, "augment": "none"}


def assert_same_weights(one, other, atol=0.0):
    for (name, first), second in zip(one.state_dict().items(), other.state_dict().values(), strict=True):
        torch.testing.assert_close(first, second, atol=atol, rtol=0, msg=name)


@pytest.mark.parametrize(("loss", "unfrozen"), [("cross-entropy", 1), ("mse", 0.5), ("cross-entropy", 0)])
def test_it_takes_the_steps_of_a_textbook_loop(course_of, loss, unfrozen):
    steps = {"optimiser": "sgd", "schedule": "constant", "learning_rate": 0.02, "batch_size": 1000, "epochs": 4}
    course = course_of(**PLAIN, **steps, loss=loss, unfrozen=unfrozen)
    torch.manual_seed(0)
    backbone, head = copy.deepcopy(course.backbones[0]), nn.Linear(course.backbones[0].width, course.rows.classes)
    nn.init.zeros_(head.weight)
    freeze(backbone.network, unfrozen)
    optimiser = torch.optim.SGD(
        [{"params": backbone.parameters(), "lr": 0.002}, {"params": head.parameters()}], 0.02, momentum=0.9
    )
    pixels, losses = torch.tensor(course.pixels[course.rows.values[:, 0].astype(int)]), []
    for _ in range(4):
        logits, targets = head(backbone(pixels)), torch.tensor(course.rows.targets, dtype=torch.float32)
        value = nn.MSELoss()(logits.softmax(1), targets) if loss == "mse" else nn.CrossEntropyLoss()(logits, targets)
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        losses.append(value.item())
    fitted = fit(course, Venue())
    np.testing.assert_allclose(fitted.history["loss"], losses, rtol=1e-5)
    assert_same_weights(fitted.network.backbones[0], backbone, atol=1e-6)
    moved = [
        not torch.equal(a, b) for a, b in zip(backbone.parameters(), course.backbones[0].parameters(), strict=True)
    ]
    assert (moved[0], moved[-1]) == (unfrozen == 1, unfrozen > 0)


@pytest.mark.parametrize("optimiser", OPTIMISERS)
def test_every_optimiser_lowers_the_loss(course_of, optimiser):
    rate = {"adadelta": 1.0, "sgd": 0.02, "adagrad": 0.01}.get(optimiser, 0.003)
    losses = fit(
        course_of(
            optimiser=optimiser, learning_rate=rate, epochs=5, backbone_rate=1, batch_norm="trained", augment="none"
        ),
        Venue(),
    ).history["loss"]
    assert losses[-1] < 0.95 * losses[0]


@pytest.mark.parametrize("name", ["test_resnet", "vit_tiny_patch16_224", "test_efficientnet", "test_convnext"])
@pytest.mark.parametrize("unfrozen", [0.2, 0.6])
def test_the_two_parts_of_a_cut_network_make_the_whole(untrained, name, unfrozen):
    network, inputs = untrained(name).network, torch.randn(2, 3, 32, 32)
    freeze(network, unfrozen)
    front, rest = cut(network)
    assert front(inputs).shape != inputs.shape
    assert not front(inputs).requires_grad
    assert torch.equal(rest(front(inputs)), network(inputs))


def test_an_interrupted_training_goes_on_from_its_checkpoint(course_of, tmp_path):
    course, heard = course_of(epochs=4, patience=4, batch_norm="trained", augment="jitter", balance=True), []

    def watch(history):
        heard.append(len(history["loss"]))
        if heard == [1, 2, 3]:
            raise KeyboardInterrupt

    venue = Venue(checkpoint=tmp_path / "checkpoint", checkpoint_seconds=0, watch=lambda h: bool(watch(h)))
    with pytest.raises(KeyboardInterrupt):
        fit(course, venue)
    resumed, again, whole = fit(course, venue), fit(course, venue), fit(course, Venue())
    assert heard == [1, 2, 3, 3, 4]
    assert resumed.history == again.history == whole.history
    assert_same_weights(again.network, whole.network)


def test_early_stopping_keeps_the_best_epoch(course_of):
    course = course_of(epochs=30, patience=2, learning_rate=0.01, augment="none")
    wrong = replace(course.validation, labels=(course.validation.labels + 1) % course.rows.classes)
    course = replace(course, validation=wrong)
    fitted = fit(course, Venue())
    assert len(fitted.history["loss"]) == fitted.epoch + 2 < 30
    assert fitted.epoch == 1 + np.argmin(fitted.history["validation_loss"])
    assert_same_weights(fitted.network, fit(replace(course, validation=None, until=fitted.epoch), Venue()).network)


def test_a_training_that_diverges_says_so(course_of):
    with pytest.raises(Diverged):
        rate(course_of(optimiser="sgd", learning_rate=1e30, **PLAIN), Venue())


def test_balancing_tops_up_the_small_classes_and_drops_no_row():
    labels = np.repeat([0, 1, 2], [10, 3, 7])
    order = epoch_order(labels, True, np.random.default_rng(0))
    assert np.bincount(labels[order]).tolist() == [10, 10, 10]
    assert set(order) == set(range(20))
    assert sorted(epoch_order(labels, False, np.random.default_rng(0))) == list(range(20))


def test_the_lstm_head_is_torchs_lstm_on_a_sequence_of_one(course_of):
    course = course_of(["test_resnet", "test_vit"])
    network = Network(course.backbones, 3, course.settings, "cpu")
    ours, theirs = [each for each in network.head if isinstance(each, nn.Linear)], nn.LSTM(network.width, 1024, 4)
    with torch.no_grad():
        for depth, layer in enumerate(ours[: lstm.LAYERS]):
            gates = np.r_[0:1024, 2048:4096]  # all but the forget gate
            weight, _, bias, recurrent_bias = theirs.all_weights[depth]
            layer.weight.copy_(weight.mul_(8)[gates])
            layer.bias.copy_((bias + recurrent_bias)[gates])
        features = torch.randn(5, network.width)
        expected = nn.Sequential(*ours[lstm.LAYERS :])(theirs(features[None])[0][0])
    assert [layer.out_features for layer in ours[lstm.LAYERS :]] == [256, 128, 3]
    np.testing.assert_allclose(network.classifier(1.0).raw(features.numpy()), expected, atol=1e-5)


@pytest.mark.parametrize(("names", "width"), [(1, 0), (1, 16), (2, 0)])
def test_the_saved_model_predicts_as_the_trained_network(course_of, tmp_path, names, width):
    course = course_of(["test_resnet", "test_vit"][:names], width=width, epochs=1, batch_size=16)
    rated = rate(course, Venue())
    conclude(course, rated, None, None).save(tmp_path)
    network, pixels = rated.fitted.network, torch.tensor(course.pixels[::5])
    expected = (network(network.fronts(pixels)) / rated.temperature).softmax(1)
    torch.testing.assert_close(load(tmp_path)(pixels).float(), expected, atol=1e-4, rtol=0)


def test_trained_batch_norm_ends_an_epoch_with_the_statistics_of_its_last_weights(course_of):
    course = course_of(batch_norm="trained", epochs=1, batch_size=64, learning_rate=0.1, backbone_rate=1)
    (backbone,), seen = fit(course, Venue()).network.backbones, []
    norm = next(layer for layer in backbone.modules() if isinstance(layer, torch.nn.BatchNorm2d))
    norm.register_forward_pre_hook(lambda _, given: seen.append(given[0]))
    backbone.embed_pixels(course.pixels[course.rows.values[:, 0].astype(int)])
    torch.testing.assert_close(norm.running_mean, seen[0].mean((0, 2, 3)), atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(norm.running_var, seen[0].var((0, 2, 3)), atol=1e-4, rtol=1e-3)
