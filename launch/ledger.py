"""Which runs of a study are stored, out with a worker, waiting or failed."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass

from launch.boards import write_curves
from launch.folder import StudyFolder
from launch.results import Run
from launch.study.plan import Task
from launch.work import Order
from mpoxray.errors import InputError

TRIAL_SECONDS = 4.0  # a Tune trial costs a tenth of a second, so short runs share one
TRIAL_SECONDS_A_WORKER = 0.25  # and one driver serves all the workers, so with many of them trials grow
ATTEMPTS = 3  # for a run whose worker dies


@dataclass(frozen=True, repr=False)  # Tune formats every result, and printing a run costs far more than storing it
class Message:
    """From a worker: a finished run, the losses of an unfinished one, or a failure."""

    key: str
    run: Run | None = None
    losses: list[float] | None = None
    failure: str | None = None
    trace: str = ""


def _kind(task: Task) -> tuple[str, str]:
    return task.stage, task.method


class Ledger:
    """Holds no results: they go to the folder as they come."""

    def __init__(self, tasks: list[Task], seed: int, folder: StudyFolder) -> None:
        self.tasks, self.seed, self.folder = {task.key: task for task in tasks}, seed, folder
        self.done: set[str] = set()
        self.workers, self.cores_each = 1, 1  # the runs or trainings that the study has room for at the moment
        self.damaged = 0  # stored runs that could not be read
        self.evaluations = 0  # of the runs received
        self.failures: dict[str, str] = {}
        self.changed: Callable[[], None] = lambda: None
        self.left = Counter(map(_kind, tasks))
        self.timed: Counter[tuple[str, str]] = Counter()
        self.seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
        self.best: dict[str, float] = {}  # fitness, by stage
        self.attempts: Counter[str] = Counter()
        self.ready: deque[Task] = deque()
        self.waiting: defaultdict[str, list[Task]] = defaultdict(list)  # by the key that they need
        for task in tasks:
            if run := folder.stored(task.key):
                self._count(task, run)
                continue
            self.damaged += folder.has_file(task.key)
            if task.needs and task.needs not in self.done:
                self.waiting[task.needs].append(task)
            else:
                self.ready.append(task)

    def hand_out(self) -> list[Order]:
        """The orders of one trial. Trials shrink towards the end, so that the workers finish together."""
        orders: list[Order] = []
        workers = self.workers
        room = min(max(TRIAL_SECONDS, TRIAL_SECONDS_A_WORKER * workers), (self.seconds_left() or 0) / (2 * workers))
        while self.ready:
            # A run that was out with a worker that died goes alone, so that it cannot take others down.
            room -= math.inf if self.ready[0].key in self.attempts else self._estimate(_kind(self.ready[0]))
            if orders and room < 0:
                break
            task = self.ready.popleft()
            mask = self.run(task.needs).mask if task.needs else None
            orders.append(Order(task, self.seed, mask, self.folder.unfinished(task.key)))
        return orders

    def run(self, key: str) -> Run:
        if run := self.folder.stored(key):
            return run
        raise InputError(f"The stored run of {self.tasks[key]} has just been lost. Run the same command to go on.")

    def receive(self, message: Message) -> None:
        task = self.tasks[message.key]
        if message.run:
            self.folder.store(task.key, message.run)
            if task.stage == "finetune":
                write_curves(message.run, self.folder.path / "tensorboard")
            self._count(task, message.run)
            self.evaluations += message.run.evaluations
            self.ready.extendleft(reversed(self.waiting.pop(task.key, [])))
        elif message.losses:
            self.folder.store_unfinished(task.key, message.losses)
        elif message.failure:
            self._fail(task, message.failure, message.trace)
        self.changed()

    def take_back(self, tasks: list[Task]) -> None:
        """A trial has ended. If it left runs undone its worker died."""
        undone = [task for task in tasks if task.key not in self.done and task.key not in self.failures]
        for task in reversed(undone):
            self.attempts[task.key] += 1
            if self.attempts[task.key] < ATTEMPTS:
                self.ready.appendleft(task)
            else:
                self._fail(task, "Its worker died again and again, most often a sign of too little memory.")

    def seconds_left(self) -> float | None:
        """Of work for one core. A method not yet timed counts as the mean of its stage, or else of all."""
        total = 0.0
        for (stage, method), count in self.left.items():
            alike = [kind for kind in self.timed if kind[0] == stage]
            alike = alike or ([] if stage == "finetune" else list(self.timed))  # it takes far longer than any other
            if not alike:
                return None
            kinds = [(stage, method)] if (stage, method) in self.timed else alike
            total += count * sum(map(self._estimate, kinds)) / len(kinds)
        return total

    def _estimate(self, kind: tuple[str, str]) -> float:
        return self.seconds[kind] / self.timed[kind] if kind in self.timed else math.inf

    def _count(self, task: Task, run: Run) -> None:
        self.done.add(task.key)
        self.left[_kind(task)] -= 1
        self.timed[_kind(task)] += 1
        self.seconds[_kind(task)] += run.seconds
        if run.fitness is not None:
            self.best[task.stage] = min(run.fitness, self.best.get(task.stage, math.inf))

    def _fail(self, task: Task, reason: str, trace: str = "") -> None:
        self.failures[task.key] = reason
        self.left[_kind(task)] -= 1
        self.folder.log_failure(f"{task}: {reason}\n{trace}")
        for dependent in self.waiting.pop(task.key, []):
            self._fail(dependent, f"It needs the mask of {task}.")
