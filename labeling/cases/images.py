"""Handing a project's stored images on: inside a case, to a judge, or to a browser."""

import io
from base64 import b64encode
from collections.abc import Iterable
from typing import Any

from django.utils.crypto import constant_time_compare, salted_hmac

from labeling.cases.attachments import STORED_IMAGE, stored_addresses_in, with_data
from labeling.models import Image, Participant, Role


def with_image_data(project_id: int, value: Any) -> Any:
    """As it was imported, for whatever leaves the server."""
    return with_data(value, image_data(project_id, stored_addresses_in(value)))


def image_data(project_id: int, addresses: Iterable[str], *, is_to_judge: bool = False) -> dict[str, str]:
    """A data address for each stored one."""
    wanted = {found[2]: address for address in addresses if (found := STORED_IMAGE.fullmatch(address))}
    data = {}
    for image in Image.objects.filter(project=project_id, digest__in=wanted) if wanted else ():
        media_type, content = as_judged(image) if is_to_judge else (image.media_type, image.data)
        data[wanted[image.digest]] = f"data:{media_type};base64,{b64encode(content).decode()}"
    return data


def as_judged(image: Image) -> tuple[str, bytes]:
    """Its type and its bytes. A model sees only the first frame of an animation, so people do too."""
    if not image.is_animated:
        return image.media_type, bytes(image.data)
    import PIL.Image

    still = io.BytesIO()
    PIL.Image.open(io.BytesIO(image.data)).convert("RGBA").save(still, "PNG")
    return "image/png", still.getvalue()


def ticket_for(reader: Participant, digest: str) -> str:
    """Only a page that shows this person a case gives its tickets, so an image is as hidden as its case.

    A ticket is no use to anyone else, or once their roles change.
    """
    roles = [role for role in Role if reader.has_any(role)]
    return salted_hmac("image", repr([reader.pk, roles, digest]), algorithm="sha256").hexdigest()[:32]


def image_for(reader: Participant, digest: str, ticket: str) -> Image | None:
    if not constant_time_compare(ticket, ticket_for(reader, digest)):
        return None
    return Image.objects.filter(project=reader.project_id, digest=digest).first()
