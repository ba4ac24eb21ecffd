from dataclasses import replace

import pytest

from launch.recipes import recipes
from launch.report.blocks import Table
from launch.report.methods import methods
from launch.results import Results
from launch.statistics.study import summarise
from launch.study.reading import read_study
from launch.study.schema import Study

PHRASES = {
    "ber-googlenet": "frozen backbones alexnet, vgg19, resnet50 and googlenet were compared",
    "bbob": "24 BBOB functions",
    "cnn-lstm": "joined by an LSTM",
    "gwo-symptoms": "SMOTEENN (Batista, Prati and Monard, 2004)",
    "kmeans-svm-lime": "20 colours by k-means",
    "mobile-transfer": "final model was the fine-tuned mobilenetv3-small",
}


def blocks(study):
    results = Results("skin", study.repeats, study.methods, [], study.model_dump())
    results = results if study.functions else replace(results, classes={"a": 5, "b": 5})
    return methods(results, summarise(results))


@pytest.mark.parametrize("recipe", recipes())
def test_every_recipe_gets_a_methods_paragraph_that_names_its_searchers(recipe):
    study = read_study(recipe, [])
    text = " ".join(block for block in blocks(study) if isinstance(block, str))
    assert PHRASES.get(recipe, "") in text
    stages = filter(None, [study.select, study.tune, study.finetune, study.functions])
    assert all(name in text for stage in stages for name in stage.names)
    assert "None" not in text


def test_no_folder_of_the_user_is_shown():
    study = Study(
        data={"external": "/home/someone/clinic", "sheet": "../someone/labels.csv"},
        features={"weights": {"resnet50": "/home/someone/own.safetensors"}},
        finetune={"storage": "/mnt/someone/checkpoints"},
    )
    text = blocks(study)[-1].text
    assert "someone" not in text
    assert all(f": {name}\n" in text for name in ("clinic", "labels.csv", "own.safetensors", "checkpoints"))


def test_only_what_ran_is_told():
    (table,) = (block for block in blocks(Study(tune=None)) if isinstance(block, Table))
    settings = {row[1]: row[4] for row in table.rows}
    assert (settings["guided"], settings["random"]) == ("", "start random, transfer threshold")
    assert "compared by" not in str(blocks(Study(select=None, tune=None)))


def test_the_default_space_of_fine_tuning_is_told():
    text = str(blocks(Study(finetune={"searchers": ["gwo"], "dropout": 0.45})))
    assert "The search space was learning_rate from 0.0001 to 0.01 (logarithmic); backbone_rate" in text
    assert "dropout from" not in text
