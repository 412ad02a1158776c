"""The scores, and every decision that rests on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evoiir_gateware.engine.ports import EngineSize
from evoiir_gateware.engine.scoreboard import Request, Scoreboard
from evoiir_gateware.spec.genome import WORST_SCORE
from evoiir_gateware.spec.memory_map import SIDE_BIT, ScoreTable, member_address
from evoiir_gateware.spec.preset import Preset
from evoiir_gateware.spec.search import COLLAPSE_SHIFT, Replacement
from evoiir_sim.benches.draws import Draws
from evoiir_sim.benches.harness import Bench, check
from evoiir_sim.model.selection import proportional, tournament, wins_lottery


def design(preset: Preset) -> Scoreboard:
    return Scoreboard(EngineSize.of(preset))


class Table:
    """The scoreboard, filled with a population's scores."""

    def __init__(self, bench: Bench, population: int) -> None:
        self.bench, self.population = bench, min(population, bench.preset.max_population)
        self.addresses = [member_address(bench.preset, self.population, n) for n in range(self.population)]
        self.configure()

    def configure(self, **settings: Any) -> None:
        self.bench.set(settings={"last_index": self.population // 2 - 1, **settings})

    async def ask(self, request: Request, member: int = 0) -> None:
        self.bench.set(member=self.addresses[member])
        await self.bench.pulse(request=request.value)
        await self.bench.until("idle")

    async def commit(self, member: int, score: int) -> None:
        await self.bench.pulse(child_score={"member": self.addresses[member], "value": score, "valid": 1})
        await self.ask(Request.COMMIT, member)

    async def fill(self, scores: NDArray) -> None:
        for member, score in enumerate(scores):
            await self.ask(Request.ERASE, member)
            await self.commit(member, score)

    async def peek(self, table: ScoreTable, member: int = 0) -> int:
        self.bench.set(peeking=1, peek_at=table << self.bench.preset.member_bits | self.addresses[member])
        await self.bench.tick(4)
        self.bench.set(peeking=0)
        return int(self.bench["peek"])

    @property
    def winner(self) -> int:
        return self.addresses.index(self.bench["winner"] % self.bench.preset.max_population)


@check
async def selects_as_the_model(bench: Bench) -> None:
    draws = Draws(bench)
    for population in (2, 10):
        table = Table(bench, population)
        scores = (20 << 16) + 9000 * bench.random.integers(0, 5, table.population)
        await table.fill(scores)
        for size in (1, 2, 4, 15, *[0] * 3 * bench.preset.bit_strings) * 2:
            if size == 0:
                await table.ask(Request.SURVEY)
            table.configure(tournament=size)
            await table.ask(Request.SELECT)
            chosen = tournament(draws.model, scores, size) if size else proportional(draws.model, scores, scores.min())
            assert table.winner == chosen and draws.in_step
            await table.ask(Request.PICK)
            assert table.winner == tournament(draws.model, scores, 1) and draws.in_step


@check
async def replaces_by_each_rule(bench: Bench) -> None:
    draws, table, preset = Draws(bench), Table(bench, 4), bench.preset
    rules = [Replacement.NEVER, *[Replacement.ALWAYS, Replacement.ELITIST] * preset.bit_strings]
    for rule in rules + [Replacement.METROPOLIS] * preset.annealing:
        for excess in (-1, 0, 1, 1 << COLLAPSE_SHIFT, 50_000):
            scores = np.array([7, 5, 5, 9]) << 16
            await table.fill(scores)
            await table.ask(Request.SURVEY)
            table.configure(replacement=rule)
            bench.set(pressure=2)
            for member in (1, 2):
                before = await table.peek(ScoreTable.MEMBERS, member)
                await table.commit(member, scores[member] + excess)
                if excess > 0 and rule == Replacement.METROPOLIS:
                    wins = wins_lottery(draws.model, excess, 2)
                else:
                    wins = excess <= 0 or rule == Replacement.ALWAYS or (rule == Replacement.ELITIST and member != 1)
                expected = before + excess ^ 1 << SIDE_BIT if wins else before
                assert await table.peek(ScoreTable.MEMBERS, member) == expected and draws.in_step, (rule, excess)


@check
async def survey_finds_the_first_best_and_a_collapse(bench: Bench) -> None:
    table, best, step = Table(bench, 4), WORST_SCORE, 1 << COLLAPSE_SHIFT
    await table.ask(Request.FORGET)
    for scores in ([WORST_SCORE] * 4, [90, 80, 70, 70], [70, 71, 72, 73], [step, step, step, 2 * step], [3, 2, 1, 0]):
        await table.fill(np.array(scores))
        await table.ask(Request.SURVEY)
        assert (table.winner, bench["lowest"], bench["improved"]) == (
            np.argmin(scores),
            min(scores),
            min(scores) < best,
        )
        assert bench["collapsed"] == (min(scores) // step == max(scores) // step)
        best = min(best, *scores)
        assert await table.peek(ScoreTable.BEST) & WORST_SCORE == best
