"""Backbones, precision, segmentation and augmentation."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import torchvision
from safetensors.torch import save_file

from launch.recipes import recipes
from launch.study.reading import read_study
from launch.work import Material
from mpoxray.errors import InputError
from mpoxray.features.architectures import timm_config
from mpoxray.features.augment import POLICIES, augment
from mpoxray.features.backbone import Backbone
from mpoxray.features.decoding import Decoding, segment
from mpoxray.features.embedding import Embedder, View, harmless_precision
from mpoxray.features.names import SHORT_NAMES, TORCHVISION
from mpoxray.rows import Rows
from mpoxray.splits import Folds
from mpoxray.training import Preparation, Trainer

NOISE = torch.randint(256, (8, 32, 32, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("name", [*TORCHVISION, *SHORT_NAMES])
def test_every_short_name_builds_and_takes_an_image(name):
    with torch.device("meta"):  # drawing random weights would take a second for each
        backbone = Backbone(name, 98)
    for tensor in backbone.to_empty(device="cpu").state_dict().values():
        tensor.fill_(0.001 if tensor.ndim > 1 else 1)
    features = backbone.embed_pixels(np.zeros((1, 98, 98, 3), np.uint8))
    assert features.ndim == 2
    assert features.shape[1] >= 384 and features.shape[1] != 1000
    assert name in TORCHVISION or timm_config(name).has_weights


def test_the_recipes_name_only_known_backbones():
    for study in (read_study(recipe, []) for recipe in recipes()):
        for name in {*study.frozen_backbones, *study.trained_backbones} - set(TORCHVISION):
            timm_config(name)


def test_googlenet_from_a_file_gives_torchvisions_features(tmp_path):
    theirs = torchvision.models.googlenet(init_weights=False, transform_input=True).eval()
    for layer in theirs.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    torch.save(theirs.state_dict(), tmp_path / "weights.pth")
    theirs.fc = torch.nn.Identity()
    preset = torchvision.models.GoogLeNet_Weights.DEFAULT.transforms(crop_size=32, resize_size=32)
    ours = Backbone.pretrained("googlenet", 32, tmp_path / "weights.pth")
    torch.testing.assert_close(ours(NOISE), theirs(preset(NOISE.permute(0, 3, 1, 2))), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("name", ["googlenet", "test_resnet"])
def test_weights_that_do_not_fit_are_an_error(tmp_path, name):
    save_file({"other": torch.zeros(1)}, tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match="could not be loaded"):
        Backbone.pretrained(name, 64, tmp_path / "weights.safetensors")


def test_bfloat16_is_refused_for_weights_that_it_harms(untrained):
    sound, fragile = untrained(size=64), untrained(size=64)
    with torch.no_grad():  # the same function, by way of large numbers that cancel
        fragile.mean -= 100
        fragile.network.conv1[0].padding = sound.network.conv1[0].padding = (0, 0)
        shift = (100 / fragile.std * fragile.network.conv1[0].weight).sum((1, 2, 3))
        fragile.network.conv1[1].running_mean += shift
    torch.testing.assert_close(fragile(NOISE), sound(NOISE), atol=1e-2, rtol=0)
    assert (harmless_precision(sound), harmless_precision(fragile)) == ("bfloat16", "float32")


def test_features_and_views_do_not_depend_on_their_batch(untrained, drawn_images):
    backbone, files = untrained(), sorted(drawn_images.glob("*/*"))[:6]
    embedder, names, view = Embedder(backbone), [Path(file).name for file in files], View(Decoding(32), "jitter", 1)
    plain, viewed = embedder.files(files, names, View(Decoding(32))), embedder.files(files, names, view)
    np.testing.assert_allclose(plain, backbone.embed(files), atol=1e-5)
    np.testing.assert_allclose(viewed[:2:-1], embedder.files(files[:2:-1], names[:2:-1], view), atol=1e-5)
    assert not np.allclose(viewed, plain, atol=1e-3)
    assert not np.allclose(viewed, embedder.files(files, names, replace(view, number=2)), atol=1e-3)


def test_flips_are_the_eight_symmetries_of_a_square():
    image = NOISE[0].numpy()
    expected = {np.rot90(each, turns).tobytes() for each in (image, image[::-1]) for turns in range(4)}
    assert {each.numpy().tobytes() for each in augment(NOISE[[0] * 80], "flips", 1, range(80))} == expected


@pytest.mark.parametrize("policy", POLICIES)
def test_a_weaker_augmentation_changes_less(policy):
    ramp = (torch.arange(32) - 15.5).abs().mul(7).add(torch.arange(32)[:, None] * 4).byte()  # its own mirror image
    images, before = ramp[None, :, :, None].repeat(40, 1, 1, 3), ramp.clone()
    changes = [(augment(images, policy, s, range(40)).float() - images).abs().mean() for s in (0, 0.3, 1)]
    assert changes[0] == 0 < changes[1] < changes[2]
    assert (images[..., 0] == before).all()


def test_segmentation_finds_planted_colours():
    palette, rng = np.array([[200, 40, 40], [30, 180, 90], [60, 60, 220]]), np.random.default_rng(0)
    planted = palette[rng.integers(3, size=(80, 80))]
    found = segment((planted + rng.integers(-9, 10, planted.shape)).astype(np.uint8), 3)
    assert len(np.unique(found.reshape(-1, 3), axis=0)) == 3
    assert np.abs(found - planted).max() <= 1
    assert (segment(np.full((16, 16, 3), 7, np.uint8), 20) == 7).all()


def test_a_view_stays_in_its_originals_fold_and_is_never_scored():
    items = np.arange(40)
    rows, tests = Rows.plain(items[:, None], items % 2), (items < 10)[None]
    material = Material(rows, items >= 0, tests, items < 0, None, views=[rows.values + 0.1, rows.values + 0.2])
    training = material.training(0)
    item, is_view = training.values[:, 0].astype(int), training.values[:, 0] % 1 > 0
    assert np.bincount(item).tolist() == [0] * 10 + [3] * 30
    assert len(set(zip(item, Folds.make(training, "cv", 0).of_row, strict=True))) == 30
    assert ((training.shares() == 0) == is_view).all()
    assert (training.labels == item % 2).all()


def test_a_refitted_network_head_keeps_its_curves():
    values = np.random.default_rng(0).normal(size=(100, 4))
    rows, mask = Rows.plain(values, values[:, 0] > 0), np.ones(4, bool)
    classifier = Trainer(rows, mask, 0).fit("mlp", {"epochs": 7}, curves=True)
    last = -np.log(classifier.probabilities(values)[np.arange(100), rows.labels]).mean()
    assert len(classifier.history["loss"]) == 7
    assert classifier.history["loss"][-1] == pytest.approx(last, rel=1e-4)
    stopped = Trainer(rows, mask, 0, Preparation(early_stopping=True)).fit("cnn", {}, curves=True)
    assert len(stopped.history["validation_loss"]) == len(stopped.history["loss"])


def test_timms_batch_norm_with_an_activation_is_folded_away(untrained):
    backbone = untrained("test_efficientnet", 64)
    embedder = Embedder(backbone)
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in embedder.backbone.modules())
    np.testing.assert_allclose(embedder.pixels(NOISE.numpy()), backbone.embed_pixels(NOISE.numpy()), atol=1e-5)
