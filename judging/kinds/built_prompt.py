"""A model that answers the rubric's questions, or a checklist, under a prompt that Jurat writes."""

from django.utils.translation import gettext as _

from judging.judges.definition import JudgeDefinition
from judging.kinds.base import JudgeKind
from judging.llm.material import Material
from judging.llm.prompt import Payload, Prompt, asking_for_steps, build_prompts, case_message
from judging.llm.replies import Reading, Unreadable, read_reply
from labeling.rubrics.definition import Rubric
from labeling.voting.ballots import Ballot


class BuiltPrompt(JudgeKind):
    @staticmethod
    def fits(definition: JudgeDefinition) -> bool:
        return bool(definition.connection)

    def describe(self) -> str:
        names = {"model": self.definition.model, "connection": self.definition.connection}
        return _("%(model)s through %(connection)s") % names

    def prompts(self, questions: Rubric, examples: str) -> list[Prompt]:
        return build_prompts(self.definition, questions, examples)

    def payload(self, prompt: Prompt, material: Material) -> Payload:
        return Payload.of(
            asking_for_steps(prompt, material.step_keys), case_message(material.parts), material.images
        )

    def read(self, text: str, ballot: Ballot) -> Reading:
        if (reading := read_reply(text, ballot.questions, ballot.step_keys)) is None:
            raise Unreadable
        return reading
