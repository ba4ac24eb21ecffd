"""How far a study has come, for the terminal or the job's log, and as Ray metrics."""

import time

from ray.util.metrics import Gauge

from launch.cluster import for_ray
from launch.ledger import Ledger
from launch.progress import Meter, time_left
from mpoxray.data.wording import counted

SHOW_SECONDS = 0.5
RATE_SECONDS = 10  # workers report in bursts
GAUGES = {
    "evaluations_per_second": "Evaluations of the runs that finished lately, over all workers.",
    "runs_done": "Runs that are stored.",
    "runs_planned": "Runs in the study.",
    "seconds_left": "Estimated time to the end.",
}


class Watch:
    def __init__(self, title: str, methods: dict[str, list[str]], ledger: Ledger, meter: Meter) -> None:
        self.title, self.methods, self.ledger, self.meter = title, methods, ledger, meter
        self.study = {"study": for_ray(title)}
        self.gauges = {name: Gauge(f"mpoxray_{name}", text, ("study",)) for name, text in GAUGES.items()}
        self.best = Gauge("mpoxray_best_fitness", "The lowest fitness of any stored run.", ("study", "stage"))
        self.shown = -SHOW_SECONDS
        self.counted, self.evaluations, self.rate = time.monotonic(), ledger.evaluations, 0.0

    def __call__(self) -> None:
        ledger, now = self.ledger, time.monotonic()
        if now - self.shown < SHOW_SECONDS and len(ledger.done) < len(ledger.tasks):
            return
        self.shown = now
        if now - self.counted > RATE_SECONDS and ledger.evaluations > self.evaluations:
            self.rate = (ledger.evaluations - self.evaluations) / (now - self.counted)
            self.counted, self.evaluations = now, ledger.evaluations
        for stage, methods in self.methods.items():
            done, left = (sum(counts[stage, method] for method in methods) for counts in (ledger.timed, ledger.left))
            self.meter(
                stage, done, done + left, f"best fitness {ledger.best[stage]:.4g}" if stage in ledger.best else ""
            )
        work = ledger.seconds_left()
        seconds = work and work / ledger.workers
        notes = [f"on {counted(ledger.workers * ledger.cores_each, 'core')}"]
        notes += [f"{self.rate:,.0f} evaluations/s" * (self.rate >= 1), time_left(seconds)]
        self.meter(self.title, len(ledger.done), len(ledger.tasks), ", ".join(filter(None, notes)))
        self.meter.log()
        for name, value in zip(GAUGES, [self.rate, len(ledger.done), len(ledger.tasks), seconds], strict=True):
            self.gauges[name].set(value, self.study)
        for stage, fitness in ledger.best.items():
            self.best.set(fitness, self.study | {"stage": stage})
