"""The team's own function or service. The operator names it as a connection."""

import json

from django.utils.translation import gettext as _

from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind
from judging.kinds.said import read_said
from judging.llm.material import Material
from judging.llm.prompt import Payload, Prompt
from judging.llm.replies import Reading, Unreadable
from labeling.cases.fields import BASELINE, CANDIDATE, sources_among
from labeling.rubrics.definition import Rubric
from labeling.voting.ballots import Ballot


class Program(JudgeKind):
    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        return bool(definition.connection and not definition.model)

    def describe(self) -> str:
        return _("The function or service %(connection)s") % {"connection": self.definition.connection}

    def prompts(self, questions: Rubric, examples: str) -> list[Prompt]:
        return [Prompt(list(questions.questions), system="", schema="")]

    def payload(self, prompt: Prompt, material: Material) -> Payload:
        """A source that a case lacks is empty. A pair's sides go by their places, under both their names."""
        fields = material.for_program
        sent = dict.fromkeys(sources_among(self.definition.fields), "") | fields
        if "answer_a" in fields:
            sent |= {BASELINE: fields["answer_a"], CANDIDATE: fields["answer_b"]}
        return Payload([], fields=sent)

    def read(self, text: str, ballot: Ballot) -> Reading:
        try:
            said = json.loads(text)
        except (ValueError, RecursionError):
            raise Unreadable(_("The reply is not JSON.")) from None
        return read_said(said, self.definition, ballot)
