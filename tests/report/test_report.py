import io
import json
import re
from base64 import b64decode
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.console import Console

from launch import report
from launch.report.curves import epoch_bands, loss_bands
from launch.results import Run

pytestmark = pytest.mark.filterwarnings("error")

SELECTION = {"all": 1.6, "guided": 3.0, "psober": 1.6, "random": 1.6}


def shown(results, width=80, show=report.show):
    console = Console(file=io.StringIO(), width=width)
    show(results, console)
    return console.file.getvalue()


def prose(text):
    return " ".join(text.split())


def written(results, folder, write=report.write):
    write(results, folder)
    return read(folder)


def read(folder):
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    return summary, (folder / "report.html").read_text()


def figure_texts(page):
    images = re.findall(r'alt="([^"]*)" src="data:image/svg\+xml;base64,([^"]*)"', page)
    return {unescape(caption): set(ElementTree.fromstring(b64decode(svg)).itertext()) for caption, svg in images}


@pytest.fixture(scope="module")
def files(folder):
    return read(folder)


def test_page_and_terminal_open_with_what_was_planted(results, files):
    summary, page = files
    accuracy = np.mean([run.metrics["accuracy"] for run in results.runs if run.stage == "final"])
    low, high = summary["headline"]["interval"]
    assert low < accuracy == pytest.approx(summary["headline"]["mean"])
    for text in (unescape(re.sub("</?strong>", "", page)), prose(shown(results))):
        assert f"accuracy is {accuracy:.1%} (95% interval {low:.1%} to {high:.1%})" in text
        assert "Did selection help? Yes, for guided." in text
        assert "Did tuning help? Yes, for scber+guided." in text
        assert "Did both together help? Yes, for scber+guided" in text
        for phrase in ("external data, accuracy is 62.5%", "Synthetic", "<script>.jpg is a copy", "not a diagnosis"):
            assert phrase in text


def test_each_measure_gets_its_kind_of_verdict(files):
    comparisons = files[0]["stages"]["select"]["comparisons"]
    tests = [comparisons[measure]["design"]["test"] for measure in ("fitness", "n_features", "accuracy")]
    assert tests == ["wilcoxon", "wilcoxon", "corrected_t"]
    assert comparisons["accuracy"]["design"]["test_to_train"] == 120 / 480


def test_names_stay_text(results, files, awkward):
    page = files[1]
    assert "<b>x" not in page
    assert "<script" not in page
    figures = figure_texts(page)
    assert set(awkward) <= next(texts for caption, texts in figures.items() if caption.startswith("Confusion"))
    assert "$x$" in next(texts for caption, texts in figures.items() if caption.startswith("Correlations"))
    terminal = shown(replace(results, findings=[" ".join(awkward) + "\x1b[2J"]))
    assert all(name in prose(terminal) for name in awkward)
    assert "\x1b" not in terminal


def test_the_page_links_to_nothing_outside_itself(files):
    assert {link.partition(":")[0] for link in re.findall(r'(?:src|href)="([^#"][^"]*)"', files[1])} == {"data"}


@pytest.mark.parametrize("width", [80, 120])
def test_a_row_of_the_terminal_holds_fitness_and_held_out_score(results, width):
    runs = [run for run in results.runs if run.method == "untuned+guided"]
    fitness, accuracy = np.mean([(run.fitness, run.metrics["accuracy"]) for run in runs], axis=0)
    assert re.search(rf"untuned\+guided +30 +{fitness:.4f} .* {accuracy:.4f} +\S+ to \S+\n", shown(results, width))


def test_the_terminal_gets_a_table_and_the_verdicts_of_each_stage_and_no_more(results):
    text = shown(results)
    assert text.count("Method ") == 3
    assert len(text.splitlines()) < 90
    assert re.search(r"On fitness: ANOVA F\(3, 116\) = [\d.]+, p < 0.0001. Wilcoxon [^:]*: guided beats", prose(text))
    assert "fitness" not in text.partition("Final model")[2].lower()


def test_tuners_are_compared_on_fitness_only_with_the_same_features(files):
    comparisons = files[0]["stages"]["tune"]["comparisons"]
    assert list(comparisons["fitness"]["methods"]) == ["untuned", "scber"]
    assert list(comparisons["fitness+guided"]["methods"]) == ["untuned+guided", "scber+guided"]
    assert len(comparisons["accuracy"]["pairs"]) == 6


def test_tuning_is_judged_against_the_untuned_model_with_the_same_mask(study):
    text = prose(shown(study({"tune": {"untuned+correlation": 1, "gwo+correlation": 3}}, repeats=10)))
    assert "Did tuning help? Yes, for gwo+correlation." in text
    # Here the mask does all the work, and none of it may be credited to the searcher.
    skills = {"untuned": 1, "gwo": 1, "untuned+guided": 3, "gwo+guided": 3}
    text = prose(shown(study({"tune": skills}, repeats=10)))
    assert "Did tuning help? Not detectably." in text
    assert "Did the mask help in tuning? Yes, for untuned+guided and gwo+guided." in text


def test_the_page_has_every_kind_of_figure(files):
    kinds = "Convergence|Distribution|Fitness against|subset size|each feature|Stability|hyperparameter|Residuals"
    kinds += "|Rank diagram|Verdicts|Confusion|ROC|Precision|Calibration|Probabilities|Training"
    titles = " ".join(figure_texts(files[1]))
    assert [kind for kind in kinds.split("|") if kind not in titles] == []
    assert len(files[1].encode()) < 10e6


def test_the_methods_cite_what_ran_and_keep_the_datas_place_private(files):
    text = unescape(files[1])
    for phrase in (
        "gwo (Mirjalili, Mirjalili and Lewis, 2014)",
        "Grey wolf optimizer",
        "1,000 evaluations",
        "numpy 2.0",
    ):
        assert phrase in text
    assert "whale" not in text
    assert "/home/someone" not in text


def test_convergence_is_the_median_of_the_best_so_far():
    histories = [[np.inf, 5, 7, 1], [np.inf, 9, 2, 3], [4, 6, 6, 6]]
    band = loss_bands(Run("select", "gwo", i, i, losses=np.array(row)) for i, row in enumerate(histories))["gwo"]
    np.testing.assert_array_equal([band.x, band.middle], [[1, 2, 3, 4], [np.nan, 5, 4, 2]])


def test_a_training_curve_ends_when_half_of_its_runs_have():
    runs = [Run("tune", "gwo", 0, 0, history={"loss": row}) for row in ([3, 2, 1, 0], [5, 4], [9])]
    assert epoch_bands(runs, "loss")["gwo"].middle.tolist() == [5, 3]


@pytest.mark.parametrize("fixed_test", [False, True])
def test_missing_runs_are_shown_as_missing(study, tmp_path, fixed_test):
    whole = study(repeats=4, fixed_test=fixed_test)
    kept = {"all": 4, "guided": 3, "psober": 1}
    partial = replace(whole, runs=[run for run in whole.runs if run.repeat < kept.get(run.method, 0)])
    summary, page = written(partial, tmp_path)
    assert summary["headline"] is None
    assert summary["stages"]["select"]["runs"] == kept | {"random": 0}
    assert "missing 8 of 16 runs: guided (1), psober (3) and random (4)" in page
    assert re.search(r"guided +3/4 .*\npsober +1/4 .*\nrandom +missing", shown(partial))


def test_a_study_without_runs_has_a_report(study, functions, tmp_path):
    for results in (study(repeats=1), functions(problems=1)):
        assert "No runs yet" in written(replace(results, runs=[]), tmp_path)[1]


@pytest.mark.parametrize("repeats", [1, 2])
def test_one_or_two_repeats_get_a_plain_statement(study, repeats):
    text = prose(shown(study(repeats=repeats)))
    assert "too few repeats for an interval" in text
    assert "Did selection help? Too few repeats to tell" in text
    assert not re.search(r"\b(nan|None)\b", text)


@pytest.mark.parametrize("problems", [2, 8])
def test_functions_are_ranked(functions, tmp_path, problems):
    summary, page = written(functions(problems), tmp_path)
    ranking = summary["stages"]["functions"]["ranking"]
    assert ranking["tallies"]["fast"] == {"wins": 2 * problems, "ties": 0, "losses": 0}
    assert f"Across {problems} problems, fast has the best mean rank on fitness (1.00" in page
    curves = [texts for caption, texts in figure_texts(page).items() if caption.startswith("Convergence")]
    assert len(curves) == (2 if problems == 2 else 1)
    assert not any("$" in text for texts in curves for text in texts)


def test_studies_are_ranked_across_data_sets_even_of_one_name(study, tmp_path):
    skills = [{"select": {"a": a, "b": 2, "c": 0.5}, "final": {"final": 3}} for a in (4, 4, 1.2)]
    studies = [study(one, repeats=6) for one in skills]
    summary, page = written(studies, tmp_path, report.write_ranking)
    ranks = summary["stages"]["select"]["accuracy"]["ranks"]["values"]
    assert ranks == {"a": [1, 1, 2], "b": [2, 2, 1], "c": [3, 3, 3]}
    for text in (page, prose(shown(studies, show=report.show_ranking))):
        assert "Across 3 data sets, a has the best mean rank on held-out accuracy (1.33" in text


def test_the_score_to_beat_counts_copies_as_the_headline_does(study):
    results = study({"final": {"final": 3}}, repeats=3, classes=("copied", "plain"))
    test = results.held_out[0]
    weighted = replace(test, weights=np.where(test.labels == 0, 1 / 3, 1))
    assert "largest class would give an accuracy of 75.0%" in prose(shown(replace(results, held_out=[weighted] * 3)))


def test_a_gain_is_told_on_the_repeats_that_both_methods_have(study):
    whole = study({"select": {"all": 1, "gwo": 2}}, repeats=4)
    scores = {"all": [0.6, 0.7, 0.8, 0.1], "gwo": [0.7, 0.9, 0.8]}
    runs = [
        replace(run, metrics={"accuracy": scores[run.method][run.repeat]})
        for run in whole.runs
        if run.repeat < len(scores[run.method])
    ]
    assert "gwo scores 80.0% against 70.0% for all features" in prose(shown(replace(whole, runs=runs)))
    apart = [run for run in runs if (run.method == "gwo") == (run.repeat == 0)]
    assert "Did selection help" not in shown(replace(whole, runs=apart))


def test_a_reply_speaks_only_for_the_pairs_that_a_reference_leaves(study):
    text = prose(shown(study({"select": SELECTION}, repeats=10, reference="psober")))
    assert "Did selection help? Not detectably (only psober tested)." in text
    assert "At best" not in text  # guided is far better
    assert "On held-out accuracy: not detectably (only psober tested)." in text
    assert "tested)" not in prose(shown(study({"select": SELECTION}, repeats=10)))


def test_a_search_in_fine_tuning_is_judged_against_its_one_backbone(study):
    def told(skills):
        whole = study({"finetune": skills}, repeats=10)
        runs = [run if run.method == "gwo" else replace(run, evaluations=0) for run in whole.runs]
        return prose(shown(replace(whole, runs=runs)))

    assert "Did the search help in fine-tuning? Yes, for gwo." in told({"resnet50": 1, "gwo": 3})
    assert "Did the search help" not in told({"resnet50": 1, "vgg19": 3, "gwo": 3})


def test_a_function_without_any_run_is_missing_too(functions):
    results = replace(functions(problems=2, repeats=1), study={"functions": {"ids": [1, 2, 3], "dimensions": [5]}})
    assert "missing 3 of 9 runs" in shown(results)


def test_the_final_stage_shows_its_error_even_where_fitness_holds_more(study):
    whole = study({"final": {"final": 3}}, repeats=1)
    assert re.search(r"final +1 +0.1250 ", shown(replace(whole, runs=[replace(whole.runs[0], error=0.125)])))


def test_many_classes_leave_the_page_small(study, tmp_path):
    results = study({"final": {"final": 4}}, repeats=1, classes=[f"class {number}" for number in range(120)])
    assert len(written(results, tmp_path)[1]) < 2e6


def test_the_hyperparameter_plot_says_that_it_shows_winners_only(files):
    assert "Score against each hyperparameter.</b> Winners only" in files[1]


def test_the_opening_shows_the_final_models_confusion_and_no_other(study, tmp_path):
    report.write(study({"backbone": {"a": 1.0, "b": 2.0}, "final": {"final": 3.0}}, repeats=2), tmp_path)
    assert re.findall(r'alt="([^"]*): confusion matrix"', (tmp_path / "report.html").read_text()) == ["Final model"]


def test_the_longest_default_name_stays_whole_in_a_narrow_terminal(study):
    assert re.search(r"\npsober-relative\+guided +30 ", shown(study({"tune": {"psober-relative+guided": 1.0}})))
