"""What a page says and shows, and in what order."""

from dataclasses import dataclass, replace
from pathlib import Path

from launch.report import model_tables, photographs, sentences, tables
from launch.report.answers import JUDGED, judged, ranking_answer, study_answer
from launch.report.blocks import Block, Gallery, Heading, Listing, Picture, Section
from launch.report.curves import loss_bands, rank_bands
from launch.report.figures import scores, searches
from launch.report.figures.canvas import Looks, drawing, looks_of, study_looks
from launch.report.measures import FEWEST_CHECKED, comparison_blocks, ranking_blocks
from launch.report.methods import methods
from launch.report.predictions import pooled
from launch.report.wording import STAGES, listing, spoken, subject
from launch.results import Results, Run
from launch.statistics.comparison import Comparison
from launch.statistics.design import FEWEST_REPEATS
from launch.statistics.ranking import Ranking
from launch.statistics.stability import masks_by_method
from launch.statistics.study import Stage, Summary
from mpoxray.data.wording import counted
from mpoxray.metrics import METRICS

FEW_PROBLEMS = 4
MOST_MISTAKES = 12
OPENING = ("Convergence", "Accuracy against subset size", "Confusion matrix")  # the first two that exist


@drawing()
def study_outline(results: Results, summary: Summary, study: Path, images: Path | None) -> list[Section]:
    """`study` is the study's folder, and `images` that of its items if thumbnails are wanted."""
    looks = _looks([results])
    stages = []
    for name, stage in summary.stages.items():
        runs = [run for method in stage.runs for run in results.runs if (run.stage, run.method) == (name, method)]
        blocks = _StagePage(results, name, stage, runs, looks, images).blocks()
        stages.append(Section(name, STAGES.get(name, name), blocks))
    answer = [*study_answer(results, summary, verdicts=True), _opening(stages)]
    stages[-1].blocks.extend(photographs.explanations(study))
    data = [Section("data", "The data", _data(results))] if results.classes else []
    return [
        Section("answer", "The answer", answer),
        *data,
        *stages,
        Section("methods", "Methods", methods(results, summary)),
    ]


@drawing()
def ranking_outline(studies: list[Results], rankings: dict[str, dict[str, Ranking]]) -> list[Section]:
    looks = _looks(studies)
    sections = [Section("answer", "The answer", ranking_answer(studies, rankings))]
    for name, found in rankings.items():
        blocks: list[Block] = []
        for ranking in judged(found):
            blocks += (
                ranking_blocks(ranking, looks, "data set") if len(ranking.tallies) > 1 else [tables.across(ranking)]
            )
        sections.append(Section(name, STAGES.get(name, name), blocks))
    return sections


@drawing()
def file_outline(found: Comparison | Ranking, assumed: list[str]) -> list[Section]:
    if isinstance(found, Ranking):
        answer = sentences.ranking_verdict(found, "problem")
        blocks = ranking_blocks(found, looks_of(list(found.ranks.values)), "problem")
    else:
        answer = sentences.verdict(found)
        blocks = comparison_blocks(found, looks_of(list(found.values)), linear=False)
        blocks = [block for block in blocks if block != answer]
    opening: list[Block] = [answer, Heading("Assumed"), Listing(assumed)]
    return [Section("answer", "The answer", opening), Section("statistics", "Statistics", blocks)]


def _looks(studies: list[Results]) -> Looks:
    return study_looks([(stage, name) for one in studies for stage, names in one.methods.items() for name in names])


def _opening(stages: list[Section]) -> Gallery:
    first: dict[str, Picture] = {}
    for stage in sorted(stages, key=lambda each: each.key != "final"):  # the headline is about the final model
        for picture in (each for block in stage.blocks if isinstance(block, Gallery) for each in block.pictures):
            first.setdefault(picture.title, replace(picture, title=f"{stage.title}: {picture.title.lower()}"))
    return Gallery([first[title] for title in OPENING if title in first][:2])


def _data(results: Results) -> list[Block]:
    classes = listing([f"{name} ({items:,})" for name, items in results.classes.items()])
    split = "the same held-out items" if results.fixed_test else "its own held-out fold"
    text = f"{counted(sum(results.classes.values()), 'item')}: {classes}. Each repeat tests on {split}."
    if len(results.classes) == 2 and results.positive is not None:
        text += f" The positive class is {results.positive}."
    pictures = [] if results.correlations is None else [searches.correlations(results.correlations, results.columns)]
    return [text, Listing(results.findings), Gallery(pictures)]


@dataclass(frozen=True)
class _StagePage:
    results: Results
    name: str
    stage: Stage
    runs: list[Run]
    looks: Looks
    images: Path | None

    def blocks(self) -> list[Block]:
        stage = self.stage
        if stage.ranking:
            return self._functions(stage.ranking)
        if not any(stage.runs.values()):
            return ["No runs yet."]
        blocks: list[Block] = [tables.overview(self.name, stage)]
        if self.name == "final":
            blocks.append(model_tables.candidates(self.results))
        if "accuracy" in stage.comparisons and len(stage.of("fitness")) > 1:
            blocks.append(tables.ablation(stage.comparisons["accuracy"]))
        if stage.external:
            blocks.append(tables.mean_table("On the external data", stage.external, METRICS))
        blocks.append(Gallery(self._searches()))
        blocks.append(tables.mean_table("Every held-out metric", stage.means, METRICS, detail=self.name != "final"))
        blocks.append(tables.mean_table("Cost of a run", stage.means, ("evaluations", "seconds"), detail=True))
        if self.name == "select" and "fitness" in stage.comparisons:
            blocks += self._masks()
        if self.name == "final":
            blocks += [block for found in stage.of("accuracy") for block in comparison_blocks(found, self.looks)]
        else:
            blocks += [block for found in stage.of(*JUDGED) for block in comparison_blocks(found, self.looks)]
        return blocks + self._predictions()

    @property
    def _repeats(self) -> int:
        return max(self.stage.runs.values())

    def _searches(self) -> list[Picture]:
        runs, looks = self.runs, self.looks
        pictures = []
        for fitness in self.stage.of("fitness"):
            if bands := loss_bands(run for run in runs if run.method in fitness.methods):
                title = "Convergence" + subject(fitness).removeprefix("fitness")
                pictures.append(searches.convergence(bands, looks, title))
        if self.name != "final" and self._repeats >= FEWEST_REPEATS:
            caption = "What the search saw (lower is better) against what new items got."
            pictures += searches.against_accuracy(runs, "fitness", looks, "Fitness against held-out accuracy", caption)
            if self.name == "select":
                caption = "Up and to the left is better."
                pictures += searches.against_accuracy(
                    runs, "n_features", looks, "Accuracy against subset size", caption
                )
            else:
                pictures += searches.hyperparameters(runs, looks)
        return pictures + searches.training(runs, looks)

    def _masks(self) -> list[Block]:
        blocks: list[Block] = [Heading("Masks"), tables.selection(self.stage)]
        if masks := masks_by_method(self.runs):
            shares = model_tables.feature_shares(masks, self.results.columns)
            if self._repeats >= FEWEST_REPEATS:
                stable = searches.stabilities(self.stage.stability, self.looks)
                blocks.append(Gallery([searches.frequencies(shares, list(masks)), *stable]))
            blocks.append(model_tables.features(shares, list(masks)))
        return blocks

    def _predictions(self) -> list[Block]:
        """Those of the best method. Before the last stage they are folded away, and wait for five repeats."""
        last = self.name == list(self.results.methods)[-1]
        accuracy = self.stage.comparisons.get("accuracy")
        if not accuracy or not (last or self._repeats >= FEWEST_CHECKED):
            return []
        method = accuracy.best_first[0]
        if not (predictions := pooled(self.results, self.name, method)):
            return []
        classes = list(self.results.classes)
        note = "Held-out predictions, pooled over the repeats."
        if len(accuracy.methods) > 1:
            note += f" They are those of {spoken(method)}; picking it by its held-out accuracy flatters them a little."
        pictures = [scores.confusion(predictions, classes), *scores.curves(predictions, classes)]
        pictures += [scores.calibration(predictions), scores.histogram(predictions, classes, self.results.positive)]
        blocks: list[Block] = [Heading("Predictions"), note, model_tables.per_class(predictions, classes)]
        blocks.append(Gallery(pictures, "" if last else "Confusion matrix, curves and calibration"))
        if worst := predictions.mistakes(MOST_MISTAKES):
            blocks.append(replace(model_tables.mistakes(worst, classes), detail=not last))
            blocks += [photographs.thumbnails(worst, classes, self.images)] if last and self.images else []
        return [*blocks, model_tables.confusion(predictions, classes)]

    def _functions(self, ranking: Ranking) -> list[Block]:
        blocks = ranking_blocks(ranking, self.looks, "problem")
        if len(ranking.problems) > FEW_PROBLEMS:
            if bands := rank_bands(self.runs, ranking):
                blocks.append(Gallery([searches.rank_convergence(bands, self.looks)]))
            return blocks
        # Ranks say little about a few problems, so each gets its own tables.
        for problem, comparison in ranking.problems.items():
            found = [tables.descriptive(comparison), *([tables.verdicts(comparison)] if comparison.pairs else [])]
            blocks += [Heading(problem), *(replace(table, title=f"{problem}: {table.title}") for table in found)]
            if bands := loss_bands(run for run in self.runs if run.problem == problem):
                picture = searches.convergence(bands, self.looks, f"Convergence on {problem}", linear=False)
                blocks.append(Gallery([picture]))
        return blocks
