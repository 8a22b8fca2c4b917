"""The search for a better prompt, by the `gepa` library. It is never handed the cases of the check."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from judging.judges.definition import JudgeDefinition
from reports.calibration.scored_cases import ScoredCase
from reports.improving.gain import gain_between, is_right, weights

if TYPE_CHECKING:
    from gepa.core.adapter import EvaluationBatch

ROUNDS = 8
CASES_IN_A_ROUND = 8


@dataclass(frozen=True)
class Wording:
    """A judge's instructions, or one message of its own prompt, and the ids of its examples."""

    text: str
    examples: tuple[str, ...] = ()


class Enough(Exception):
    """The search must end here. What it has found still stands."""


# Gives the same cases, with their results under this wording.
Judge = Callable[[Wording, Sequence[ScoredCase]], list[ScoredCase]]
# From a wording and some cases that it has judged. It gives the same wording if it has no better.
Rewrite = Callable[[Wording, Sequence[ScoredCase]], Wording]


def best_wording(
    start: Wording,
    learn: Sequence[ScoredCase],
    pick: Sequence[ScoredCase],
    definition: JudgeDefinition,
    judge: Judge,
    rewrite: Rewrite,
) -> Wording:
    from gepa.api import optimize

    adapter = _Adapter(judge, rewrite, weights(pick, definition), pick)
    with suppress(Enough):
        judged = judge(start, learn)
        mistakes = [case for case in judged if not is_right(case)]
        # As many right ones, so that a rewrite which breaks them is noticed at once.
        lessons = [*mistakes, *[case for case in judged if is_right(case)][: len(mistakes)]]
        if mistakes:
            optimize(
                seed_candidate=_as_candidate(start),
                trainset=lessons,
                valset=list(pick),
                adapter=adapter,  # type: ignore[arg-type]
                module_selector="all",
                reflection_minibatch_size=min(CASES_IN_A_ROUND, len(lessons)),
                stop_callbacks=lambda state: adapter.has_ended or state.i + 1 >= ROUNDS,
                logger=_Silent(),
            )
    if adapter.failure:
        raise adapter.failure
    gains = {one: gain_between(adapter.picked[start], own, definition) for one, own in adapter.picked.items()}
    better = [one for one, gain in gains.items() if gain.weighted > 0 and not gain.lets_more_through]
    return max(better, key=lambda one: gains[one].weighted, default=start)


class _Adapter:
    """As `gepa` asks. It would log an error in a rewrite and go on, so that is kept here for the caller."""

    def __init__(
        self, judge: Judge, rewrite: Rewrite, weight: Mapping[bool | None, int], pick: Sequence[ScoredCase]
    ) -> None:
        self._judge, self._rewrite, self._weight = judge, rewrite, weight
        self._pick = [case.pk for case in pick]
        self._read: list[ScoredCase] = []
        self.picked: dict[Wording, list[ScoredCase]] = {}
        self.has_ended = False
        self.failure: Exception | None = None

    def evaluate(
        self, batch: list[ScoredCase], candidate: dict[str, str], capture_traces: bool = False
    ) -> "EvaluationBatch[ScoredCase, bool]":
        from gepa.core.adapter import EvaluationBatch

        judged = self._judge(wording := _as_wording(candidate), batch)
        if [case.pk for case in batch] == self._pick:
            self.picked[wording] = judged
        heaviest, right = max(self._weight.values()), list(map(is_right, judged))
        scores = [1.0 if is_right(case) else 1 - self._weight[case.good] / heaviest for case in judged]
        return EvaluationBatch(outputs=right, scores=scores, trajectories=judged if capture_traces else None)

    def make_reflective_dataset(
        self,
        candidate: dict[str, str],
        eval_batch: "EvaluationBatch[ScoredCase, bool]",
        components_to_update: list[str],
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        self._read = eval_batch.trajectories or []
        return {name: [{"case": case.id} for case in self._read] for name in components_to_update}

    def propose_new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        try:
            return _as_candidate(self._rewrite(_as_wording(candidate), self._read))
        except Exception as error:
            self.has_ended, self.failure = True, None if isinstance(error, Enough) else error
            return dict(candidate)


class _Silent:
    """Its log would quote the prompts."""

    def log(self, message: str) -> None:
        pass


def _as_candidate(wording: Wording) -> dict[str, str]:
    return {"text": wording.text, "examples": json.dumps(wording.examples)}


def _as_wording(candidate: Mapping[str, str]) -> Wording:
    return Wording(candidate["text"], tuple(json.loads(candidate["examples"])))
