"""PSOBER, Algorithm 1 of the BER paper: a `pso` step in odd iterations and a `ber` step in even ones.

Both move one population, each by its own rules and with the readings of its own file: a particle always moves, and a
BER candidate replaces its parent only when better. The listing does not say when a particle's best point changes; here
both steps update it. Velocities are kept across the BER step.
"""

from searchers.algorithms.ber import BER
from searchers.algorithms.pso import PSO, Swarm
from searchers.base import Search
from searchers.members import Members


class PSOBER(BER, PSO):
    """Particle swarm and BER in turns, as published."""

    def search(self) -> Search:
        points = self.first_points()
        members = Members(points, (yield points))
        swarm = Swarm(points, members.losses)
        while True:
            self.fly(swarm)
            members.losses = yield from self.score(points)
            swarm.bests.improve(points, members.losses)
            yield from self.iterate(members)
            swarm.bests.improve(points, members.losses)
