import re

from django.test import Client

from accounts.users import create_api_token


def api_client(participant):
    return Client(headers={"Authorization": f"Token {create_api_token(participant.user)}"})


def signed_in(participant):
    """Good for both the pages and the API."""
    client = api_client(participant)
    client.force_login(participant.user)
    return client


def words_of(response):
    """The page's text as a reader meets it, on one line."""
    return " ".join(re.sub(r"<[^>]+>", " ", response.text).split())
