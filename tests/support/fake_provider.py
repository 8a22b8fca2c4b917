"""An OpenID Connect provider on loopback. Whoever comes is `person`, without being asked."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "jurat", "the+client's/own:sécret %41&="


class FakeProvider(ThreadingHTTPServer):
    """`claims` overrides what the ID token says. With no person, the sign-in is cancelled.

    `registered` is the one way that the client may send its secret, and `listed` what discovery says.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.person, self.claims, self.grants, self.is_down = None, {}, {}, False
        self.registered, self.listed, self.refusals = "client_secret_post", None, 0
        self.variables = {
            "JURAT_OIDC_ISSUER": self.url,
            "JURAT_OIDC_CLIENT_ID": CLIENT_ID,
            "JURAT_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "JURAT_OIDC_NAME": "Example ID",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if provider.is_down:
            self.answer(503, {})
        elif address.path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            document = {"issuer": provider.url} | {name: f"{provider.url}/{name}" for name in names}
            if provider.listed:
                document["token_endpoint_auth_methods_supported"] = provider.listed
            self.answer(200, document)
        elif address.path == "/authorization_endpoint":
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            provider.grants[code] = asked
            result = {"code": code} if provider.person else {"error": "access_denied"}
            back = f"{asked['redirect_uri']}?{urlencode(result | {'state': asked['state']})}"
            self.answer(302, {}, Location=back)
        elif address.path == "/userinfo_endpoint" and self.headers["Authorization"] == "Bearer granted":
            self.answer(200, provider.person)
        else:
            self.answer(404, {})

    def do_POST(self):
        provider = self.server
        sent = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        if self.client_in(sent) != (CLIENT_ID, CLIENT_SECRET):
            provider.refusals += 1
            self.answer(401, {"error": "invalid_client"})
            return
        asked = provider.grants.pop(sent["code"], {})
        proof = base64.urlsafe_b64encode(hashlib.sha256(sent["code_verifier"].encode()).digest())
        expected = (asked.get("redirect_uri"), asked.get("code_challenge"))
        if (sent["redirect_uri"], proof.decode().rstrip("=")) != expected:
            self.answer(400, {"error": "invalid_grant"})
            return
        claims = {
            "iss": provider.url,
            "aud": CLIENT_ID,
            "exp": time.time() + 600,
            "sub": provider.person["sub"],
        }
        token = jwt.encode(claims | provider.claims, provider.key, "RS256", {"kid": "only"})
        self.answer(200, {"access_token": "granted", "token_type": "Bearer", "id_token": token})

    def client_in(self, sent):
        registered, header = self.server.registered, self.headers["Authorization"]
        if registered == "client_secret_post":
            return None if header else (sent.get("client_id"), sent.get("client_secret"))
        if not header or "client_secret" in sent:
            return None
        pair = base64.b64decode(header.removeprefix("Basic ")).decode(errors="replace").split(":", 1)
        return tuple(map(unquote_plus, pair) if registered == "client_secret_basic" else pair)

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass
