"""How numbers, measures and tests are named."""

from collections.abc import Sequence

from launch.report.blocks import Numeric
from launch.statistics.comparison import Comparison
from launch.statistics.describe import SHARES
from launch.statistics.design import Interval
from mpoxray.metrics import METRICS

ABSENT = "–"
MOST_LISTED = 8

NAMES = {
    "n_features": "subset size",
    "error": "inner error",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "mcc": "MCC",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
}
TESTS = {
    "wilcoxon": "Wilcoxon signed-rank test",
    "rank_sum": "Wilcoxon rank-sum test",
    "corrected_t": "Nadeau–Bengio corrected t test",
    "bootstrap": "bootstrap over the test set's groups",
}
STAGES = {
    "backbone": "Backbone comparison",
    "select": "Feature selection",
    "tune": "Tuning",
    "finetune": "Fine-tuning",
    "final": "Final model",
    "functions": "Benchmark functions",
}


def measure_name(measure: str) -> str:
    name = NAMES.get(measure, measure)
    return f"held-out {name}" if measure in METRICS else name


def subject(comparison: Comparison, measure: str | None = None) -> str:
    """The measure, and the features that it was measured on where a stage has several sets."""
    name = measure_name(measure or comparison.measure)
    if comparison.mask is None:
        return name
    return f"{name} with the {comparison.mask} mask" if comparison.mask else f"{name} with all features"


def spoken(method: str) -> str:
    """A method's name within a sentence, where a bare `all` would read as every method."""
    return "all features" if method == "all" else method


def heading(measure: str) -> str:
    return capital(NAMES.get(measure, measure))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def number(value: float | None, places: int | None = None) -> Numeric:
    if value is None or value != value:
        return Numeric(ABSENT, None)
    size = abs(value)
    if places is not None:
        text = f"{value:z.{places}f}"
    elif size == 0:
        text = "0"
    elif not 1e-4 <= size < 1e5:
        text = f"{value:.2e}"
    else:
        text = f"{value:.5g}" if size > 1 else f"{value:.{5 if size < 1e-3 else 4}f}"
    return Numeric(text, value)


def span(interval: Interval | None) -> Numeric:
    if not interval:
        return Numeric(ABSENT, None, None)
    return Numeric(f"{number(interval[0])} to {number(interval[1])}", *interval)


def p_value(p: float | None) -> Numeric:
    return Numeric("<0.0001", p) if p is not None and p < 1e-4 else number(p, 4)


def p_phrase(p: float, relation: str = "=") -> str:
    return "p < 0.0001" if p < 1e-4 else f"p {relation} {p:.2g}"


def level(comparison: Comparison, value: float) -> str:
    """A value within a sentence."""
    if _holds_shares(comparison):
        return f"{value:.1%}"
    return number(value, 1 if comparison.measure == "n_features" else None)


def gaps(comparison: Comparison, *values: float, signed: bool = False) -> str:
    """A difference, or a range of them, within a sentence."""
    points = _holds_shares(comparison)
    texts = [f"{100 * abs(value):.1f}" if points else level(comparison, abs(value)) for value in values]
    if signed:
        texts = [("−" if value < 0 else "+") + text for value, text in zip(values, texts, strict=True)]
    return " to ".join(dict.fromkeys(texts)) + (" points" if points else "")


def _holds_shares(comparison: Comparison) -> bool:
    """Someone else's file may give accuracy in per cent."""
    extremes = [value for found in comparison.methods.values() for value in (found.best, found.worst)]
    return comparison.measure in SHARES and all(0 <= value <= 1 for value in extremes)


def listing(names: Sequence[str], most: int = MOST_LISTED) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
