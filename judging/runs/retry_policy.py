"""What to do after a failed call. It reads no database and no clock."""

from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto

from judging.llm.providers.base import Trouble
from judging.models import Fault

FIRST_BACKOFF = timedelta(seconds=1)
MAX_PAUSE = timedelta(minutes=10)
ATTEMPTS = {Trouble.PASSING: 3, Trouble.UNAVAILABLE: 4, Trouble.RATE_LIMIT: 10}
# A case is seldom to blame for these, so every worker waits, and if they last the run stops.
OF_THE_ENDPOINT = (Trouble.RATE_LIMIT, Trouble.UNAVAILABLE)
# These leave the case unscored at once.
OF_THE_CASE = {
    Trouble.TOO_LONG: Fault.TOO_LONG,
    Trouble.FILTERED: Fault.REFUSED,
    Trouble.FUNCTION: Fault.ERROR,
}
MAY_BE_THE_CASE = (Trouble.PASSING, Trouble.BAD_REQUEST)
# When so many cases fail with no answer between them, it is the endpoint, whatever its status says.
FAILING_TOGETHER = 10


class Step(Enum):
    RETRY = auto()
    # Every run on the connection waits, and then the call is made again.
    PAUSE = auto()
    # The case is unscored, and the run goes on.
    GIVE_UP = auto()
    STOP = auto()


@dataclass(frozen=True)
class History:
    """The call's earlier failures, and the run's pauses and failing cases since its last answer."""

    failures: int = 0
    pauses: int = 0
    failing: int = 0
    answered: bool = True


def step_after(trouble: Trouble, history: History) -> Step:
    if trouble in MAY_BE_THE_CASE and history.failing >= FAILING_TOGETHER:
        trouble = Trouble.UNAVAILABLE
    if trouble in OF_THE_ENDPOINT:
        return Step.PAUSE if history.pauses + 1 < ATTEMPTS[trouble] else Step.STOP
    if history.failures + 1 < ATTEMPTS.get(trouble, 1):
        return Step.RETRY
    if trouble in MAY_BE_THE_CASE and history.answered:
        return Step.GIVE_UP
    return Step.STOP


def needs_control(trouble: Trouble, history: History, *, has_worked: bool) -> bool:
    """Whether this failure would stop the run, though the case alone may be to blame."""
    if trouble in (Trouble.RATE_LIMIT, Trouble.SETTINGS, *OF_THE_CASE):
        return False
    if trouble == Trouble.FORBIDDEN or (trouble == Trouble.BAD_REQUEST and not history.answered):
        return has_worked
    if trouble == Trouble.PASSING and not history.answered and history.failures + 1 >= ATTEMPTS[trouble]:
        return True
    return history.pauses + 1 >= ATTEMPTS[Trouble.UNAVAILABLE]


def wait_before_retry(retry_after: float | None, earlier_attempts: int) -> timedelta:
    seconds = retry_after or (FIRST_BACKOFF * 2**earlier_attempts).total_seconds()
    return timedelta(seconds=min(seconds, MAX_PAUSE.total_seconds()))
