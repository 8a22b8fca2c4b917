"""No order of votes, rulings, renames and going back loses a vote."""

import random

import pytest

from labeling.models import Case, Ruling, Vote
from labeling.rubrics.renames import Renames
from labeling.rubrics.versions import (
    Effect,
    draft_restoration,
    draft_revision,
    effect_of,
    save_version,
)
from labeling.voting.queue import next_assignment, submit_vote
from tests.labeling.voting.helpers import experts, fresh, rule_on
from tests.support import build


class Walk:
    """Random steps, beside a model that knows each criterion by a number that no rename touches."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.project = build.make_project(rubric=self.source({0: 0, 1: 1}), cases=3)
        self.owner = build.member(self.project, "owner", "owner", "adjudicator")
        self.experts = experts(self.project, 2)
        # For each version: by the number of each meaning, the number in its name and labels.
        self.versions, self.numbers = [{0: 0, 1: 1}], iter(range(2, 1000))
        self.votes, self.ruled, self.rows = {}, {}, []

    @staticmethod
    def source(words):
        line = "  q{0}: {{question: Q{0}, labels: [good{0}, bad{0}], failing: bad{0}}}\n"
        return "criteria:\n" + "".join(line.format(word) for word in words.values())

    def said(self, meanings):
        return {meaning: self.random.choice(["good", "good", "bad"]) for meaning in meanings}

    def in_words(self, said):
        words = self.versions[-1]
        return {f"q{words[meaning]}": f"{answer}{words[meaning]}" for meaning, answer in said.items()}

    def vote(self):
        expert = self.random.choice(self.experts)
        if not (assignment := next_assignment(fresh(expert))):
            assert not any(self.owed(case, expert) for case in self.project.cases)
            return
        said = self.said(self.owed(assignment.case, expert))
        assert said
        assert assignment.questions == list(self.in_words(said))
        vote = submit_vote(assignment=assignment, answers=self.in_words(said))[0]
        self.votes |= {(vote.case_id, expert.pk, meaning): answer for meaning, answer in said.items()}
        self.rows.append((Vote, vote.pk, self.in_words(said)))

    def owed(self, case, expert):
        unruled = (meaning for meaning in self.versions[-1] if (case.pk, meaning) not in self.ruled)
        return [meaning for meaning in unruled if (case.pk, expert.pk, meaning) not in self.votes]

    def rule(self):
        if cases := list(self.project.cases.exclude(status=Case.Status.OPEN).order_by("pk")):
            case, said = self.random.choice(cases), self.said(self.versions[-1])
            self.rows.append((Ruling, rule_on(case, self.owner, self.in_words(said)).pk, self.in_words(said)))
            self.ruled |= {(case.pk, meaning): answer for meaning, answer in said.items()}

    def rename(self):
        words, new = self.versions[-1], next(self.numbers)
        meaning = self.random.choice(list(words))
        old, words = words[meaning], words | {meaning: new}
        labels = {f"{label}{old}": f"{label}{new}" for label in ("good", "bad")}
        renames = Renames({f"q{old}": f"q{new}"}, {f"q{new}": labels})
        draft = draft_revision(fresh(self.owner).project, build.file(self.source(words)), (), renames)
        assert self.save(draft, words) == Effect()

    def replace(self):
        kept, new = self.random.sample(list(self.versions[-1].items()), 1), next(self.numbers)
        words = dict(kept) | {new: new}
        self.save(draft_revision(fresh(self.owner).project, build.file(self.source(words))), words)

    def go_back(self):
        if earlier := [number for number, words in enumerate(self.versions, 1) if words != self.versions[-1]]:
            number = self.random.choice(earlier)
            self.save(draft_restoration(fresh(self.owner).project, number), self.versions[number - 1])

    def save(self, draft, words):
        effect, before = effect_of(draft), self.labels().keys()
        save_version(draft, owner=fresh(self.owner), reason="So.")
        self.versions.append(words)
        after = self.labels().keys()
        assert effect == Effect(len(before - after), len(after - before))
        return effect

    def labels(self):
        return dict(self.project.cases.filter(label__isnull=False).values_list("pk", "label"))

    def expected_labels(self):
        def agreed(case, meaning):
            answers = {self.votes.get((case, expert.pk, meaning)) for expert in self.experts}
            return self.ruled.get((case, meaning)) or (answers.pop() if len(answers) == 1 else None)

        cases = self.project.cases.values_list("pk", flat=True)
        said = {case: {meaning: agreed(case, meaning) for meaning in self.versions[-1]} for case in cases}
        return {case: self.in_words(answers) for case, answers in said.items() if all(answers.values())}


@pytest.mark.parametrize("seed", range(4))
def test_no_mix_of_votes_rulings_renames_and_going_back_loses_a_vote(db, seed):
    walk = Walk(seed)
    steps = [walk.vote, walk.rule, walk.rename, walk.replace, walk.go_back]

    for step in walk.random.choices(steps, weights=[12, 1, 2, 2, 3], k=60):
        step()
        assert walk.labels() == walk.expected_labels()

    assert all(model.objects.get(pk=pk).answers == answers for model, pk, answers in walk.rows)
