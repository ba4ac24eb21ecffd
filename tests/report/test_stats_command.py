import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from launch.report import as_json
from launch.statistics.results_file import run_stats
from launch.statistics.sample import is_cost, run_table
from launch.statistics.study import summarise
from mpoxray.errors import InputError

DEFAULTS = {"higher_is_better": None, "paired": True, "measure": None, "stage": None, "reference": None}
SCORES = pd.DataFrame(np.random.default_rng(0).normal([0.9, 0.8, 0.8], 0.02, (12, 3)), columns=["[mine]", "gwo", "pso"])


@pytest.fixture
def command(tmp_path, capsys):
    def run(text, name="results.csv", as_json=True, **options):
        (tmp_path / name).write_text(text)
        run_stats(tmp_path / name, as_json=as_json, **DEFAULTS | options)
        printed = capsys.readouterr().out
        return json.loads(printed) if as_json else " ".join(printed.split())

    return run


@pytest.mark.parametrize(
    "text",
    [
        SCORES.to_csv(index=False),
        SCORES.to_csv(),
        SCORES.to_csv(index_label="experiment"),
        SCORES.set_axis(np.arange(12) * 7 + 42).to_csv(index_label="Seed", sep=";", decimal=","),
        SCORES.to_csv(index_label="run") + "Mean,0.9,0.8,0.8\nStd,0.02,0.02,0.02\n",
        SCORES.to_csv(index_label="run") + "13,,,\n",
        SCORES.melt(var_name="Method").to_csv(index=False),
    ],
    ids=["bare", "unnamed index", "counter", "seeds", "summary rows", "row without results", "row per run"],
)
def test_only_the_results_are_compared(command, text):
    found = command(text)
    assert {name: len(values) for name, values in found["values"].items()} == {"[mine]": 12, "gwo": 12, "pso": 12}
    assert (found["anova"]["F"], found["anova"]["p"]) == pytest.approx(stats.f_oneway(*SCORES.T.to_numpy()))
    assert [pair["winner"] for pair in found["pairs"]] == ["[mine]", "[mine]", None]


def test_it_prints_what_it_assumed(command):
    printed = command(SCORES.to_csv(index_label="run"), as_json=False)
    for phrase in ("Higher is better", "are paired", "not methods: 'run'", "[mine] has the best mean", "F(2, 33)"):
        assert phrase in printed


def test_out_gets_the_tables_and_plots_and_keeps_what_was_there(command, tmp_path):
    out = tmp_path / "paper"
    (out / "figures").mkdir(parents=True)
    (out / "figures/mine.pdf").write_text("my own")
    found = command(SCORES.to_csv(index=False), out=out)
    assert json.loads((out / "summary.json").read_text()) == found
    table = pd.read_csv(out / "tables/statistics-summary-of-result.csv")
    assert table["Mean"].tolist() == pytest.approx(SCORES.mean().tolist(), rel=1e-12)
    assert len(list(out.glob("figures/*.png"))) == 4
    command(SCORES[:2].to_csv(index=False), out=out)
    assert [path.name for path in out.glob("figures/*")] == ["mine.pdf"]
    (out / "study.yaml").touch()
    with pytest.raises(InputError, match="holds a study"):
        command(SCORES.to_csv(index=False), out=out)


def test_direction_comes_from_the_option_or_else_the_name(command):
    text = SCORES.to_csv(index=False)
    assert command(text, "errors.csv")["pairs"][0]["winner"] == "gwo"
    assert command(text, higher_is_better=False)["pairs"][0]["winner"] == "gwo"
    assert command(text, "errors.csv", higher_is_better=True)["pairs"][0]["winner"] == "[mine]"


def test_unpaired_runs_get_the_rank_sum_test(command):
    (pair, _) = command(SCORES.to_csv(index=False), paired=False, reference="pso")["pairs"]
    assert pair["p"] == pytest.approx(stats.mannwhitneyu(SCORES["pso"], SCORES["[mine]"]).pvalue)


@pytest.mark.parametrize(("fixed_test", "test"), [(False, "corrected_t"), (True, "bootstrap")])
def test_verdicts_on_runs_csv_are_the_studys_own(command, study, tmp_path, fixed_test, test):
    results = study(repeats=8, fixed_test=fixed_test, reference="guided")
    del results.runs[3]
    (tmp_path / "summary.json").write_bytes(as_json(summarise(results)))
    stages = json.loads((tmp_path / "summary.json").read_text())["stages"]
    text = run_table(results.runs).to_csv(index=False)
    assert command(text, "runs.csv")["design"]["test"] == test
    tuning = product(["tune"], ["fitness", "fitness+guided", "accuracy"])
    for stage, measure in [("select", "accuracy"), ("select", "n_features"), *tuning]:
        ours = command(text, "runs.csv", stage=stage, measure=measure)["pairs"]
        theirs = stages[stage]["comparisons"][measure]["pairs"]
        assert [pair["verdict"] for pair in ours] == [pair["verdict"] for pair in theirs]
        assert [pair["p_holm"] for pair in ours] == pytest.approx([pair["p_holm"] for pair in theirs])


def test_runs_on_functions_are_ranked(command, functions):
    text = run_table(functions().runs).to_csv(index=False)
    found = command(text)
    assert {name: method["mean"] for name, method in found["methods"].items()} == {"fast": 1, "middling": 2, "slow": 3}
    assert len(found["ranking"]["problems"]) == 6
    assert "fast has the best mean rank" in command(text, as_json=False)


RUNS = "stage,method,repeat,fitness\nselect,a,0,0.1\nselect,b,0,0.2\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n0.1,0.2\n0.3,crashed\n0.5,0.6\n", {}, "'b' holds 'crashed'"),
        ("a,a\n0.1,0.2\n0.3,0.4\n", {}, "Two columns are named 'a'"),
        ("0.1,0.2\n0.3,0.4\n0.5,0.6\n", {}, "first row holds numbers"),
        ("a,b\nx,y\nz,w\n", {}, "No column holds results"),
        ("gwo,pso\n0.1,0.2\n", {"reference": "gw"}, "Did you mean 'gwo'"),
        ("a,b\n0.1,0.2\n", {"stage": "tune"}, "Leave out --stage"),
        (RUNS, {"stage": "selct"}, "Did you mean 'select'"),
        (RUNS, {"measure": "fitnes"}, "Did you mean 'fitness'"),
        (RUNS + "select,b,0,0.3\n", {}, "'b' has two rows for repeat 0"),
    ],
)
def test_bad_input_names_its_cause(command, text, options, message):
    with pytest.raises(InputError, match=message):
        command(text, **options)


def test_a_gap_between_percentages_is_not_multiplied_again(command):
    text = (100 * SCORES[["gwo", "pso"]] / 4).to_csv(index=False)
    (pair,) = command(text, measure="accuracy")["pairs"]
    assert pair["detectable"] < 1
    assert f"detectable gap is {pair['detectable']:.4f}." in command(text, as_json=False, measure="accuracy")


@pytest.mark.parametrize(
    ("names", "cost"),
    [
        ("errors val_err testError logloss RMSE best-fitness n_features runtime seconds rank accuracy_loss", True),
        ("sentiment cherry transferred glossary accuracy_by_size selected_features_acc accuracy roc_auc", False),
    ],
)
def test_a_direction_comes_from_whole_words(names, cost):
    assert [name for name in names.split() if is_cost(name) != cost] == []
