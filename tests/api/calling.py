from tests.support.clients import api_client


class Caller:
    """A participant's script. Paths are within their project, unless they start with a slash."""

    def __init__(self, person):
        self.client, self.root = api_client(person), f"/api/v1/projects/{person.project.slug}/"

    def url(self, path):
        return path if path.startswith("/") else self.root + path

    def get(self, path, status=200, **query):
        return _body(self.client.get(self.url(path), query or None), status)

    def rows(self, path, column=None, **query):
        rows = self.get(path, **query)["results"]
        return [row[column] for row in rows] if column else rows

    def send(self, method, path, body=None, status=200, content_type="application/json"):
        return _body(
            getattr(self.client, method)(self.url(path), body or "", content_type=content_type), status
        )

    def post(self, path, body=None, status=200, **options):
        return self.send("post", path, body, status, **options)

    def upload(self, path, status, **parts):
        return _body(self.client.post(self.url(path), parts), status)


def _body(response, status):
    assert response.status_code == status, response.text
    return response.json() if response.content else None
