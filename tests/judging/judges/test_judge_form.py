import pytest
from django.urls import reverse

from judging.connections import save_connection
from judging.judges.versions import find_version
from tests.support import build
from tests.support.clients import signed_in, words_of

SOURCE = """\
name: judge
# Chosen in March.
connection: local
model: small
max_characters: 500
budgets: {false_accept: 5%}
"""


@pytest.fixture
def project(db):
    save_connection(name="local", provider="openai", base_url="http://127.0.0.1:9/v1")
    project = build.make_project(cases=1)
    build.make_judge(project, SOURCE)
    return project


class Tab:
    def __init__(self, project, number=1):
        self.client = signed_in(build.member(project, "owner"))
        self.url = reverse("judging:edit", args=[project.slug, "judge", number])
        self.read(self.client.get(self.url))

    def read(self, response):
        shown = response.context
        values = {name: value for name, value in shown["form"].initial.items() if value is not False}
        self.fields = values | {"view": "form", "source": shown["source"], "latest": shown["latest"]}

    def send(self, **typed):
        return self.client.post(self.url, self.fields | typed)


def test_the_form_changes_what_was_typed_and_keeps_the_rest_of_the_file(project):
    before = find_version(project, "judge").source

    assert Tab(project).send(model="large", false_reject="12,5%").status_code == 302

    after = find_version(project, "judge")
    assert after.source == before.replace("small", "large").replace("5%}", "5%, false_reject: '12,5%'}")
    assert after.definition.budgets.false_reject == 0.125


def test_saving_an_untouched_form_adds_no_version(project):
    Tab(project).send()

    assert project.judgeversions.count() == 1


def test_an_own_prompt_is_stored_as_typed(project):
    prompt = "Grade: {{answer}}  \r\n  - yes: # or\r\nno"

    Tab(project).send(is_own="on", prompt=prompt, pattern=r"\[\[(\w)\]\]", means="A=accept，B＝reject")

    definition = find_version(project, "judge").definition
    assert [one.content for one in definition.prompt] == [prompt.replace("\r", "")]
    assert (definition.reply.pattern, definition.reply.means["B"]) == (r"\[\[(\w)\]\]", "reject")


def test_the_yaml_tab_has_what_was_typed_and_saves_nothing(project):
    response = Tab(project).send(model="large", switch="yaml")

    assert "model: large" in response.context["source"]
    assert project.judgeversions.count() == 1


def test_a_mistake_keeps_what_was_typed(project):
    response = Tab(project).send(model="large", false_accept="lots")

    assert (response.status_code, response.context["form"]["model"].value()) == (422, "large")
    assert "expected a number" in words_of(response)


def test_the_second_of_two_tabs_is_shown_the_first_ones_edit(project):
    first, second = Tab(project), Tab(project)
    first.send(model="large")

    refused = second.send(instructions="Be strict.")

    assert (refused.status_code, project.judgeversions.count()) == (422, 2)
    assert "+ model: large" in words_of(refused)
    second.send(instructions="Be strict.", model="large", latest=refused.context["latest"])
    assert find_version(project, "judge").definition.instructions == "Be strict."
