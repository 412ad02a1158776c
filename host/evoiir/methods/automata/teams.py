"""Interconnected automata (thesis, 3.4), in which each automaton chooses the value of one gene."""

from collections import defaultdict
from typing import Literal, cast

import numpy as np
from numpy.random import Generator

from evoiir.methods.automata import updates
from evoiir.methods.automata.environment import Environment
from evoiir.methods.automata.single import PAPER_LEVELS, Levels
from evoiir.methods.parameters import Fraction
from evoiir.methods.space import Space, Steps

Play = tuple[int, ...]


def hierarchy(
    space: Space, rng: Generator, *, reward: Fraction = 0.01, levels: Levels = PAPER_LEVELS, averaging: bool = True
) -> Steps:
    """A tree of L_RI automata, a level for each gene. Only those on the chosen path are updated."""
    environment, equal = Environment(averaging), np.full(levels, 1 / levels)
    tree: dict[Play, np.ndarray] = defaultdict(equal.copy)
    while True:
        path: Play = ()
        for _ in range(space.size):
            path += (updates.choose(tree.get(path, equal), rng.random()),)
        if environment.rewards(path, (yield _candidate(space, path, levels))[0]):
            reward_path(tree, path, reward)


def reward_path(tree: dict[Play, np.ndarray], path: Play, rate: float) -> None:
    """Dividing the rate by the new probability of each branch moves the leaves just as one L_RI automaton would."""
    for depth, action in enumerate(path):
        p = tree[path[:depth]]
        updates.reward(p, action, rate)
        rate = min(rate / p[action], 1.0)


def game(
    space: Space,
    rng: Generator,
    *,
    scheme: Literal["pursuit", "l-ri"] = "pursuit",
    rate: Fraction = 0.002,
    levels: Levels = PAPER_LEVELS,
    averaging: bool = True,
) -> Steps:
    """Players with a common payoff. Each pursues its part of the best play so far, or learns from rewards alone."""
    environment, players = Environment(averaging), list(np.full((space.size, levels), 1 / levels))
    while True:
        play = tuple(updates.choose(p, rng.random()) for p in players)
        rewarded = environment.rewards(play, (yield _candidate(space, play, levels))[0])
        if scheme == "pursuit" or rewarded:
            target = cast(Play, environment.leader) if scheme == "pursuit" else play
            for p, action in zip(players, target, strict=True):
                updates.reward(p, action, rate)


def _candidate(space: Space, play: Play, levels: int) -> np.ndarray:
    return space.at((np.array([play]) + 0.5) / levels)
