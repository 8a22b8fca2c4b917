"""Drawing the split. It is here, and not beside the locks, because it goes by what judges have met."""

from typing import Any

from judging.splitting import draw_split
from labeling.api.base import PROJECT, Call, operation, route
from labeling.api.splits import DrawSerializer, SplitSerializer, read_split, sizes_and_draws
from labeling.models import Role


@operation("Split the cases", roles=[Role.OWNER], body=DrawSerializer, reply=SplitSerializer)
def place_cases(call: Call) -> dict[str, Any]:
    """Places the cases that have no split, by group. Sending the same again changes nothing."""
    draw_split(project=call.project, actor=call.me, **call.sent)
    return sizes_and_draws(call)


urlpatterns = [route(f"{PROJECT}/split/", "split", get=read_split, post=place_cases)]
