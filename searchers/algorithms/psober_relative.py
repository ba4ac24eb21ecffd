"""PSOBER's turns with the moves of `ber-relative`. This variant is our own.

The particle swarm step is already free of the origin, and keeps its equations; its inertia ends lower, so that the
swarm settles. The BER step works on the particles' best points, not their positions, which the next flight would
scatter again.
"""

from typing import Any

from searchers.algorithms.ber_relative import BERRelative
from searchers.algorithms.pso import PSO, Swarm
from searchers.base import Search


class PSOBERRelative(BERRelative, PSO):
    """Particle swarm and relative BER in turns."""

    def __init__(self, *, last_inertia: float = 0.2, **settings: Any) -> None:
        super().__init__(last_inertia=last_inertia, **settings)

    def search(self) -> Search:
        points = self.first_points()
        swarm = Swarm(points, (yield points))
        while True:
            self.fly(swarm)
            swarm.bests.improve(points, (yield from self.score(points)))
            yield from self.iterate(swarm.bests)
