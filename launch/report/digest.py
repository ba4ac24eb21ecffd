"""What the terminal shows: the answer, and a table and the verdicts of each stage. The page has the rest."""

from dataclasses import replace

from launch.report import model_tables, sentences, tables
from launch.report.answers import judged, ranking_answer, study_answer
from launch.report.blocks import Answer, Block, Section
from launch.report.wording import STAGES, subject
from launch.results import Results
from launch.statistics.comparison import Comparison
from launch.statistics.ranking import Ranking
from launch.statistics.study import Stage, Summary
from mpoxray.data.wording import counted

TESTS = {"wilcoxon": "Wilcoxon", "rank_sum": "Rank-sum", "corrected_t": "Corrected t", "bootstrap": "Bootstrap"}


def study_digest(results: Results, summary: Summary) -> list[Section]:
    stages = [Section(key, STAGES.get(key, key), _stage(results, key, stage)) for key, stage in summary.stages.items()]
    return [Section("answer", "The answer", study_answer(results, summary, verdicts=False)), *stages]


def ranking_digest(studies: list[Results], rankings: dict[str, dict[str, Ranking]]) -> list[Section]:
    sections = [Section("answer", "The answer", ranking_answer(studies, rankings))]
    for name, found in rankings.items():
        blocks: list[Block] = [
            tables.standings(ranking, "data set") if len(ranking.tallies) > 1 else tables.across(ranking)
            for ranking in judged(found)[:1]
        ]
        sections.append(Section(name, STAGES.get(name, name), blocks))
    return sections


def file_digest(found: Comparison | Ranking, assumed: list[str]) -> list[Section]:
    """For `mpoxray stats`, which may write no page, and so prints each pair once."""
    blocks: list[Block]
    if isinstance(found, Ranking):
        best, _ = tables.problems(found, "problem")
        blocks = [sentences.ranking_verdict(found, "problem"), tables.standings(found, "problem"), best]
    else:
        blocks = [sentences.verdict(found), tables.descriptive(found, quartiles=False)]
        if found.pairs:
            order = found.best_first
            blocks += [tables.omnibus(found), *tables.anova(found)]
            rounds = [(name, order[place + 1 :]) for place, name in enumerate(order[:-1])]
            verdicts = [tables.verdicts(found)] if found.reference else [tables.verdicts(found, *one) for one in rounds]
            blocks += [replace(table, note="") for table in verdicts if table.rows]
            blocks.append(tables.verdict_note(found, found.pairs))
    return [Section("assumed", "Assumed", ["\n".join(assumed)]), Section("statistics", "Statistics", blocks)]


def _stage(results: Results, name: str, stage: Stage) -> list[Block]:
    if stage.ranking:
        return [tables.standings(stage.ranking, "problem")]
    if not any(stage.runs.values()):
        return ["No runs yet."]
    blocks: list[Block] = [replace(tables.overview(name, stage), title="")]
    if name == "final":
        features, head, repeats = model_tables.candidates(results).rows[0]
        chosen = f"head {head}, features {features}"
        blocks.append(Answer("Chosen most often:", f"{chosen}, in {repeats} of {counted(stage.runs[name], 'repeat')}."))
    return blocks + [_tests(found) for found in stage.of("fitness", "accuracy") if found.pairs]


def _tests(comparison: Comparison) -> Answer:
    test = f"{TESTS[comparison.design.test]} with Holm over {counted(len(comparison.pairs), 'pair')}"
    caution = " (too eager, since repeats share items)" if comparison.measure == "accuracy" else ""
    text = "" if comparison.anova.p is None else f"ANOVA {sentences.result(comparison.anova)}{caution}. "
    return Answer(f"On {subject(comparison)}:", f"{text}{test}: {sentences.differences(comparison, p_values=True)}")
