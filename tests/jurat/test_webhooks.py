import re
import signal
import subprocess
import sys

import standardwebhooks
from django.urls import reverse

from accounts.webhooks.announcing import announce
from labeling.models import Delivery, Webhook
from tests.support import build
from tests.support.clients import signed_in, words_of
from tests.support.fake_llm import error
from tests.support.install import wait_for
from tests.support.receiver import TOKEN, deliver_all

# In place of waiting for them to run out.
END_LEASES = """
from jurat.server.boot import boot
boot()
from django.utils import timezone
from labeling.models import Delivery
Delivery.objects.update(due_at=timezone.now())
"""


def test_the_operator_adds_tests_reads_and_removes_a_webhook(db, receiver):
    operator = build.member(build.make_project(), "owner")
    operator.user.is_operator = True
    operator.user.save()
    client, new = signed_in(operator), reverse("new_webhook")
    form = {
        "name": "team",
        "url": receiver.url,
        "format": "json",
        "project": "support",
        "kinds": ["audits.waiting"],
    }
    for mistake in ({"url": "team"}, {"kinds": []}, {"project": "gone"}, {"name": "a b"}):
        assert client.post(new, form | mistake).status_code == 422

    secret = re.search(r"whsec_[\w+/=]+", client.post(new, form).text)[0]
    assert "already a webhook" in words_of(client.post(new, form | {"format": "slack"}))
    page = reverse(
        "webhook", args=[Webhook.objects.get(project__slug="support", kinds=["audits.waiting"]).pk]
    )
    assert "The test was delivered" in words_of(client.post(page, {"step": "test"}, follow=True))
    standardwebhooks.Webhook(secret).verify(receiver.posts[0].body, receiver.posts[0].headers)

    receiver.answers = [404]
    announce(operator.project, "audits.waiting", key="1", path="/", waiting=3, evaluation=1)
    deliver_all()
    log, server = client.get(page), client.get(reverse("operations"))
    assert "3 cases of evaluation 1 wait for an audit. Waiting It answered 404." in words_of(log)
    assert "1 thing is stuck" in words_of(server)
    assert not [hidden for hidden in (TOKEN, secret) if hidden in log.text + server.text]

    client.post(page, {"step": "remove"})
    assert (Webhook.objects.count(), Delivery.objects.count()) == (0, 0)


def test_a_command_leaves_its_delivery_for_a_server_and_a_kill_loses_nothing(install, fake_llm, receiver):
    rubric = install.write("rubric.yaml", "criteria: {correct: {question: Is it right}}")
    install.run("project", "create", "support", "--rubric", rubric)
    install.run("import", "cases", "support", install.write("cases.csv", "input,answer\nWhy?,Because.\n"))
    install.run("connection", "add", "local", "--provider", "openai", "--base-url", fake_llm.url)
    install.run(
        "judge", "add", "support", install.write("judge.yaml", "{name: j, connection: local, model: m}")
    )
    secret = install.run(
        "webhook", "add", "team", "--url", receiver.url, "--event", "run.stopped"
    ).stdout.strip()
    fake_llm.respond = lambda request: error(401, "No key.")
    install.run("judge", "run", "support", "j", "--all", status=2)
    assert receiver.posts == []

    receiver.answers = ["hang"]
    killed = install.serve()
    wait_for(lambda: receiver.posts, "the first attempt")
    killed.signal_all(signal.SIGKILL)
    subprocess.run([sys.executable, "-c", END_LEASES], env=install.env, check=True)
    server = install.serve()
    wait_for(lambda: len(receiver.posts) == 2, "the second attempt")

    first, second = receiver.posts
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert standardwebhooks.Webhook(secret).verify(second.body, second.headers)["type"] == "run.stopped"
    log = install.run("webhook", "log", "team").stdout
    assert "support  run.stopped  Delivered, attempts: 2." in log
    assert TOKEN not in log + killed.output + server.output + install.run("webhook", "list").stdout
    install.run("webhook", "remove", "team")
    install.run("webhook", "test", "team", status=2)
