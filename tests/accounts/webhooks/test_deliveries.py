import re
from datetime import timedelta

import pytest
import standardwebhooks
from django.db import transaction
from django.utils import timezone, translation

from accounts.tasks import sweep_deliveries
from accounts.webhooks import events, sending
from accounts.webhooks.addresses import add_webhook, try_webhook
from accounts.webhooks.announcing import announce
from accounts.webhooks.deliveries import due_deliveries, forget_old_deliveries
from common.background import is_busy, sweep_once
from common.errors import Refused
from labeling.models import Announcement, Delivery, Webhook
from tests.support import build
from tests.support.install import wait_for
from tests.support.receiver import TOKEN, Receiver, deliver_all
from transfer.erasure.delete_project import delete_project, remove_rows

ALARM = {"watch": "live", "judge": "gpt-4.1@2", "limit": 0.05, "bad": 14, "audited": 90}


@pytest.fixture
def project(db):
    return build.make_project()


def alarm(project, key="1", **facts):
    announce(project, "watch.alarm", key=key, path="/projects/support/", **ALARM | facts)


def test_the_standard_library_verifies_a_delivery(project, receiver, settings):
    settings.JURAT_URL = "https://jurat.example.com"
    receiver.listen()
    alarm(project, watch="прод")

    deliver_all()

    (post,) = receiver.posts
    verifier = standardwebhooks.Webhook(receiver.secret)
    message = verifier.verify(post.body, post.headers)
    assert (message["type"], message["timestamp"]) == (
        "watch.alarm",
        Delivery.objects.get().created_at.isoformat(),
    )
    assert "More than 5% of what gpt-4.1@2 accepts is bad" in message["data"].pop("text")
    links = {"path": "/projects/support/", "url": "https://jurat.example.com/projects/support/"}
    assert message["data"] == ALARM | links | {"project": "support", "watch": "прод"}
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(post.body.replace(b"14", b"15"), post.headers)


def test_each_address_hears_once_of_what_it_wants(project, receiver):
    alarm(project)
    assert not Announcement.objects.exists()
    other = build.make_project("other")
    receiver.listen("all")
    receiver.listen("ours", project=project, kinds=["watch.alarm"])
    receiver.listen("theirs", project=other)
    receiver.listen("exams", kinds=["exam.finished"])

    for one in (project, project, other):
        alarm(one)

    assert sorted(Delivery.objects.values_list("webhook__name", "project__slug")) == [
        ("all", "other"),
        ("all", "support"),
        ("ours", "support"),
        ("theirs", "other"),
    ]


def test_what_is_rolled_back_is_not_told(project, receiver):
    receiver.listen()
    with transaction.atomic():
        alarm(project)
        transaction.set_rollback(True)

    assert not Delivery.objects.exists()
    alarm(project)
    assert Delivery.objects.count() == 1


def test_an_event_takes_no_fact_but_its_own(project):
    with pytest.raises(TypeError):
        alarm(project, answer="The text of a case")


def test_it_is_tried_for_three_days_under_one_id_and_then_given_up(project, receiver, move_clock):
    receiver.listen()
    receiver.answers, waited = [500] * 20, timedelta()
    alarm(project)

    for attempt in range(1, 12):
        deliver_all()
        assert len(receiver.posts) == attempt
        if attempt < 11:
            waited += Delivery.objects.get().wait
            move_clock(waited / timedelta(minutes=1))

    assert timedelta(days=3) < waited < timedelta(days=3.5)
    assert Delivery.objects.values_list("state", "result").get() == ("failed", "It answered 500.")
    assert len({(post.headers["webhook-id"], post.body) for post in receiver.posts}) == 1
    assert len({post.headers["webhook-timestamp"] for post in receiver.posts}) == 11


@pytest.mark.parametrize(
    ("answer", "words"),
    [(307, "redirect"), (404, "404"), ("drop", "broke"), ("hang", "within"), ("drip", "within")],
)
def test_only_a_2xx_in_time_succeeds(project, receiver, move_clock, monkeypatch, caplog, answer, words):
    webhook = receiver.listen()
    receiver.answers = [answer, 204]
    alarm(project)

    with monkeypatch.context() as patch:
        if words == "within":
            patch.setattr(sending, "TIMEOUT_SECONDS", 0.3)
        deliver_all()
    failed = Delivery.objects.values().get()
    move_clock(1)
    deliver_all()

    assert (failed["state"], words in failed["result"]) == ("waiting", True)
    assert Delivery.objects.values_list("state", "attempts").get() == ("delivered", 2)
    assert {post.path for post in receiver.posts} == {f"/hooks/{TOKEN}"}
    stored = f"{failed} {vars(webhook)} {caplog.text}"
    assert TOKEN not in stored
    assert receiver.secret not in stored


def test_a_reply_without_an_end_is_not_read(project, receiver):
    receiver.listen()
    receiver.answers = ["endless"]
    alarm(project)

    deliver_all()

    assert Delivery.objects.get().state == "delivered"


def test_410_turns_an_address_off_until_a_test_succeeds(project, receiver):
    webhook = receiver.listen()
    receiver.answers = [410, 410]
    for key in "12":
        alarm(project, key)
    deliver_all()
    alarm(project, "3")
    with pytest.raises(Refused, match="410"):
        try_webhook(webhook)
    assert (list(Delivery.objects.values_list("state", flat=True)), len(receiver.posts)) == (
        ["failed"] * 2,
        2,
    )

    try_webhook(webhook)
    alarm(project, "4")
    deliver_all()

    assert [post.json["type"] for post in receiver.posts[2:]] == ["webhook.test", "watch.alarm"]


def test_a_long_wait_ends_with_a_good_test_or_a_clock_set_back(project, receiver, move_clock):
    webhook = receiver.listen()
    alarm(project)
    Delivery.objects.update(wait=timedelta(hours=5), due_at=timezone.now() + timedelta(hours=5))
    assert not due_deliveries().exists()

    move_clock(-600)
    assert due_deliveries().exists()
    move_clock(0)
    try_webhook(webhook)
    assert due_deliveries().exists()


def test_a_receiver_that_hangs_holds_up_no_other(committed_db, receiver):
    project = build.make_project()
    with Receiver() as slow:
        slow.answers = ["hang"]
        slow.listen("slow")
        receiver.listen()
        for key in "123":
            alarm(project, key)

        def has_heard_all():
            sweep_once([sweep_deliveries])
            return slow.posts and Delivery.objects.filter(state="delivered").count() == 3

        wait_for(has_heard_all, "the quick receiver")
        assert (len(slow.posts), len(receiver.posts)) == (1, 3)
    wait_for(lambda: not is_busy(), "the hanging request to end")


def test_names_cannot_mention_or_link_in_slack(project, receiver, settings):
    settings.JURAT_URL = "https://jurat.example.com"
    project.name = "<!channel> @here #all & <https://bad.example|Click>\nbad.example"
    project.save()
    receiver.listen(format="slack")
    alarm(project, judge="www.bad.example@2")

    deliver_all()

    (text,) = receiver.posts[0].json.values()
    words, link = text.split(" <")
    assert link == "https://jurat.example.com/projects/support/|Jurat>"
    assert not re.search(r"[<>\n]|@here|#all|://|\w\.example", words)
    assert words.replace("\u200b", "").startswith("&lt;!channel&gt; @here #all &amp; &lt;https://bad.example")


def test_old_deliveries_go_and_are_not_told_again(project, receiver, move_clock):
    receiver.listen()
    alarm(project)
    for days, left in ((29, 1), (31, 0)):
        move_clock(days * 24 * 60)
        forget_old_deliveries()
        alarm(project)
        assert Delivery.objects.count() == left


def test_a_deleted_project_takes_its_deliveries_and_its_own_addresses(committed_db, receiver):
    project, kept = build.make_project(), build.make_project("kept")
    receiver.listen("all")
    receiver.listen("ours", project=project)
    alarm(project)
    alarm(kept)

    delete_project(project=project, confirm="support", reason="It is over.")
    deliver_all()
    remove_rows(project.pk)

    assert [data["project"] for data in receiver.told("watch.alarm")] == ["kept"]
    assert (Webhook.objects.get().name, Delivery.objects.get().project) == ("all", kept)


def test_another_secret_key_cannot_read_an_address(project, receiver, settings):
    webhook = receiver.listen()
    settings.SECRET_KEY = "another" * 8

    with pytest.raises(Refused, match="another secret key"):
        try_webhook(webhook)
    assert receiver.posts == []


@pytest.mark.parametrize(
    "url",
    [
        "",
        "a.invalid/x",
        "ftp://a.invalid/x",
        "https:///x",
        "https://a.invalid:0/",
        "https://a.invalid:99999/",
        "https://a.invalid/a b",
        "https://a.invalid/a\nb",
        "http://[x/",
        "https://xn--/",
        "https://a..invalid/",
    ],
)
def test_a_bad_address_is_refused(db, url):
    with pytest.raises(Refused) as refusal:
        add_webhook(name="team", url=url, format="json")
    assert refusal.value.code == "bad_url"


def test_slacks_own_address_gets_its_format(db):
    webhook, _secret = add_webhook(
        name="team", url=" https://me:pw@hooks.slack.com/services/T/B/x ", format="json"
    )

    assert (webhook.format, webhook.host) == ("slack", "hooks.slack.com")


def test_what_is_sent_and_stored_is_english_whoever_caused_it(project, receiver, monkeypatch):
    monkeypatch.setattr(events, "ngettext", lambda *forms: translation.get_language() + " " + forms[1])
    receiver.listen()

    with translation.override("ru"):
        alarm(project, limit=0.025)
        deliver_all()

    assert b"en The alarm of the watch live has sounded. More than 2.5% of" in receiver.posts[0].body
    assert re.fullmatch(r"It answered 2\d\d\.", Delivery.objects.get().result)
