"""Particle swarm optimisation (Kennedy and Eberhart, 1995) with Shi and Eberhart's falling inertia.

Equations 13 and 14 of the BER paper, for a particle X with its own best point B and the swarm's best point P:

    V(t+1) = w·V + c₁·r₁·(B − X) + c₂·r₂·(P − X)
    X(t+1) = X + V(t+1)

r₁ and r₂ are uniform in [0, 1] for each coordinate. Table 4 gives w from 0.9 to 0.6, and its constants "[2, 12]" are
read as 2 and 2.

Departures: w follows the share of the budget spent. The paper gives no first velocity and no speed limit. Particles
start at rest, and since these constants diverge without a limit, each coordinate of V is held to ±`speed`.
"""

from typing import Any

import numpy as np

from searchers.base import Floats, Search, Searcher
from searchers.checks import number
from searchers.members import Members


class Swarm:
    """Particles that start at rest, each with its own best point."""

    def __init__(self, points: Floats, losses: Floats) -> None:
        self.points = points
        self.velocities = np.zeros(points.shape, np.float32)
        self.bests = Members(points.copy(), losses.copy())


class PSO(Searcher):
    """Particle swarm optimisation."""

    def __init__(
        self,
        *,
        c1: float = 2.0,
        c2: float = 2.0,
        first_inertia: float = 0.9,
        last_inertia: float = 0.6,
        speed: float = 0.2,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.c1 = number("c1", c1)
        self.c2 = number("c2", c2)
        self.first_inertia = number("first_inertia", first_inertia)
        self.last_inertia = number("last_inertia", last_inertia)
        self.speed = number("speed", speed)

    def search(self) -> Search:
        points = self.first_points()
        swarm = Swarm(points, (yield points))
        while True:
            self.fly(swarm)
            swarm.bests.improve(points, (yield points))

    def fly(self, swarm: Swarm) -> None:
        """Update the velocities and the points in place."""
        points, velocities = swarm.points, swarm.velocities
        velocities *= self.first_inertia + (self.last_inertia - self.first_inertia) * self.progress
        for constant, target in (self.c1, swarm.bests.points), (self.c2, self.best_point):
            pull = (target - points).astype(np.float32)
            pull *= self.uniform(0, constant, points.shape)
            velocities += pull
        velocities.clip(-self.speed, self.speed, out=velocities)
        points += velocities
