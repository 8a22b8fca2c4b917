"""Judging a new or reworded item on the labelled dev cases, that item alone.

Its answers belong to a hidden version whose checklist is that one item, so runs, limits, the cache and
imports all work for it as for any other.
"""

import json

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Refused
from judging.checklist.edits import Edit
from judging.judges.definition import ASKING_KEYS
from judging.judges.examples import examples_text
from judging.llm.costs import Estimate
from judging.models import JudgeVersion, Run
from judging.runs.plans import Plan
from judging.runs.split_first import Launch, forecast_run, launch_run
from labeling.models import Participant
from labeling.splits.placing import check_prompt


def trial_of(draft: JudgeVersion, item: str) -> JudgeVersion:
    """Not yet stored. It finds the verdicts of an equal one that is."""
    definition = draft.definition
    settings = definition.model_dump(mode="json", include={"name", *ASKING_KEYS}, exclude_defaults=True)
    checklist = {item: {"question": draft.questions.criteria[item].question}}
    trial = JudgeVersion(
        project=draft.project,
        name=draft.name,
        number=draft.number - 1,
        source=json.dumps(settings | {"checklist": checklist}, ensure_ascii=False),
        is_trial=True,
    )
    trial.pin(
        draft.rubric_version,
        draft.message_format,
        draft.source_hash,
        examples_text(draft.project, definition),
    )
    return trial


def trials_for(draft: JudgeVersion) -> list[JudgeVersion]:
    """One for each item that is new or reworded since the latest version."""
    if draft.pk or (latest := draft.previous) is None or latest.definition.checklist is None:
        return []
    changes = Edit(latest.definition, draft.definition).changes
    return [trial_of(draft, change.item) for change in changes if change.needs_answers]


@transaction.atomic
def store_trial(trial: JudgeVersion, *, same_file: bool = False) -> JudgeVersion:
    """Or gives a stored one that asks the same and, with `same_file`, also counts the same."""
    trial.project.hold()
    check_prompt(trial.project, "\n".join(prompt.system for prompt in trial.prompts))
    if known := (trial.siblings.filter(source=trial.source) if same_file else trial.siblings).first():
        return known
    trial.save()
    return trial


def plan_of(trial: JudgeVersion) -> Plan:
    return Plan(trial, Run.Purpose.ITEM)


def estimate_trials(draft: JudgeVersion) -> Estimate:
    return Estimate.total([forecast_run(plan_of(trial)).estimate for trial in trials_for(draft)])


def start_trials(draft: JudgeVersion, *, actor: Participant | None = None) -> list[Launch]:
    if not draft.kind.is_called:
        raise Refused(
            _("%(judge)s calls no model, so a new item's answers must come from a file.")
            % {"judge": draft.name},
            "no_model",
        )
    launches = (launch_run(plan_of(store_trial(trial)), actor=actor) for trial in trials_for(draft))
    return [launch for launch in launches if launch.run]


def latest_runs(draft: JudgeVersion) -> list[Run]:
    runs = (
        Run.objects.filter(version__in=trial.siblings).order_by("pk").last() for trial in trials_for(draft)
    )
    return [run for run in runs if run]
