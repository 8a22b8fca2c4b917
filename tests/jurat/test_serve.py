"""`jurat serve` as a real process: safe as it comes, and clear about what stops it."""

import signal
import socket
import stat
from pathlib import Path
from urllib.parse import urlsplit

from jurat.server.home import secret_key
from tests.jurat.visitor import NEW_PASSWORD, PASSWORD, Visitor, link_path
from tests.support.install import PATIENCE_SECONDS, wait_for
from tests.support.needs import skip_or_fail


def listening_addresses(server):
    """As Linux's socket table spells them."""
    tables = list(Path("/proc/net").glob("tcp*")) or skip_or_fail("there is no /proc/net/tcp to read")
    rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
    port = f":{urlsplit(server.url).port:04X}"
    return {row[1].removesuffix(port) for row in rows if row[1].endswith(port) and row[3] == "0A"}


def test_first_start_is_private_and_its_link_makes_one_account(install):
    install.home.mkdir(mode=0o755)
    server = install.serve()
    link = link_path(server.output, "setup")
    operator, stranger = Visitor(server), Visitor(server)

    data = [path for path in install.home.iterdir() if path.name != "setup.lock"]
    assert install.home / "secret_key" in data
    assert {stat.S_IMODE(path.stat().st_mode) for path in data} == {0o600}
    assert stranger.get("/healthz").text == '{"status": "ok"}'
    assert stranger.get("/").path == "/sign-in/"
    missing = stranger.get("/no-such-page/")
    assert (missing.status, "DEBUG" in missing.text, "jurat.css" in missing.text) == (404, False, True)
    assert Visitor(server, Host="jurat.example").get("/healthz").status == 400

    home_page = operator.submit(link, username="operator", password=PASSWORD, again=PASSWORD)
    assert "Make your first project" in home_page.text
    assert stranger.get(link).status == 404
    assert stranger.submit("/sign-in/", action="/demo/operator/").status == 404
    assert server.stop() == 0

    again = install.serve()
    assert again.output == f"Jurat is at {again.url}/ (Ctrl+C stops it)\n"
    operator.url = again.url
    assert operator.get("/").path == "/"
    assert Visitor(again).get(link).status == 404

    assert f" {again.url}/password/" in install.run("user", "reset-password", "operator").stdout
    assert "There is no user" in install.run("user", "reset-password", "nobody", status=2).stderr
    reset = install.run("user", "reset-password", "OPERATOR").stdout
    assert Visitor(again).submit(link_path(reset, "password"), **NEW_PASSWORD).path == "/"
    assert operator.get("/").path == "/sign-in/"
    assert listening_addresses(again) == {"0100007F"}


def test_allowed_hosts_can_post_forms_through_a_proxy_that_adds_https(install):
    """The names are only headers here: every request goes to the server on loopback."""
    install.env["JURAT_ALLOWED_HOSTS"] = "first.example, Jurat.example"
    server = install.serve()

    def sign_in(origin):
        visitor = Visitor(server, Host="jurat.example", Origin=origin)
        return visitor.submit("/sign-in/", username="nobody", password=PASSWORD).status

    assert sign_in("https://jurat.example") == 200
    assert sign_in("https://other.example") == 403
    assert Visitor(server, Host="other.example").get("/healthz").status == 400

    # A killed server leaves no web process behind.
    server.process.kill()
    wait_for(lambda: not listening_addresses(server), "the web process to end")


def test_closing_the_terminal_stops_the_server(install):
    server = install.serve()

    server.signal_all(signal.SIGHUP)

    assert server.process.wait(PATIENCE_SECONDS) == 0


def test_busy_port_is_refused_even_if_its_holder_would_share_it(install):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as holder:
        port = holder.getsockname()[1]
        done = install.run("serve", "--port", port, status=2)

    assert (done.stdout, done.stderr) == ("", f"Port {port} is in use. Choose another with --port.\n")


def test_each_install_has_a_secret_key_of_its_own_and_keeps_it(tmp_path_factory):
    first, second = tmp_path_factory.mktemp("first"), tmp_path_factory.mktemp("second")

    key = secret_key(first)

    assert len(key) >= 50
    assert secret_key(first) == key != secret_key(second)
