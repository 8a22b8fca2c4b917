import pytest
from django.urls import reverse

from judging.models import Connection
from labeling.models import Participant
from tests.judging.programs import connect_function
from tests.support import build
from tests.support.clients import signed_in, words_of


@pytest.fixture
def send(db):
    operator = build.member(build.make_project(), "owner")
    operator.user.is_operator = True
    operator.user.save()
    client = signed_in(operator)

    def post(step, connection=None, **typed):
        url = reverse("endpoint", args=[connection.pk]) if connection else reverse("new_endpoint")
        return client.post(url, {"step": step, **typed}, follow=True)

    return post


def test_an_endpoint_is_added_tested_limited_and_priced(send, fake_llm, monkeypatch):
    address = {"name": "local", "provider": "openai", "base_url": fake_llm.url, "key_env": "JUDGE_KEY"}
    for _click in range(2):
        assert send("address", **address).status_code == 200
    assert send("address", **address | {"base_url": ""}).status_code == 422
    connection = Connection.objects.get(base_url=fake_llm.url)
    assert "JUDGE_KEY, which should hold the key, is not set" in words_of(send("test", connection))

    monkeypatch.setenv("JUDGE_KEY", "a-long-enough-secret")
    tested = send("test", connection)
    send("limits", connection, concurrency=3, requests_per_minute=60)
    send("price", connection, model="fake-model-2", input_price=1, output_price=4)

    assert "lists 2 models" in words_of(tested)
    assert ("fake-model-2" in tested.text, "a-long-enough-secret" in tested.text) == (True, False)
    connection.refresh_from_db()
    assert (connection.concurrency, connection.requests_per_minute) == (3, 60)
    assert connection.prices == {"fake-model-2": {"input": 1, "output": 4}}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"key_env": "sk-proj-abc123"}, "not the key itself"),
        ({"key_env": "JURAT_SECRET_KEY"}, "own settings"),
        ({"key_env": "PGPASSWORD"}, "own settings"),
        ({"base_url": "localhost:8080"}, "must look like"),
        ({"provider": "python", "function": "judge.py:check"}, "not one of the available choices"),
    ],
)
def test_a_bad_address_is_refused(send, typed, cause):
    response = send("address", **{"name": "local", "provider": "openai"} | typed)

    assert (response.status_code, Connection.objects.exists()) == (422, False)
    assert cause in words_of(response)


def test_a_function_can_be_tested_but_not_changed(send, tmp_path):
    connect_function(tmp_path, "def check(case): return case['answer'] == '4'")
    connection = Connection.objects.get()

    assert "it answers: true" in words_of(send("test", connection))
    assert send("address", connection, provider="http", base_url="http://127.0.0.1:9/").status_code == 422
    assert send("address", name="mine", provider="http", base_url="http://127.0.0.1:9/").status_code == 422
    assert Connection.objects.get().function == connection.function


def test_on_the_way_to_a_judge_an_endpoint_is_tested_and_leads_back_once_it_works(send, fake_llm):
    client = signed_in(Participant.objects.get())
    form = {"step": "address", "name": "local", "provider": "openai", "base_url": fake_llm.url}
    address = reverse("new_endpoint", query={"project": "support"})

    keyless = client.post(address, form | {"key_env": "UNSET_JUDGE_KEY"}, follow=True)
    mended = client.post(keyless.redirect_chain[0][0], form, follow=True)

    assert "is not set" in words_of(keyless)
    assert mended.redirect_chain[0][0] == "/projects/support/judges/new/"
    assert mended.context["form"]["model"].value().startswith("fake-model")
