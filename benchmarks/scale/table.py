"""Prints each row as soon as it is measured. A row that fails says so, and the others go on."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.meter import row


class Table:
    def __init__(self) -> None:
        self.failures = self.misses = 0

    @contextmanager
    def attempt(self, title: str) -> Iterator[None]:
        try:
            yield
        # The other benchmarks' helpers exit when a check fails.
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            self.failures += 1
            row(title, "", f"**failed**: {type(error).__name__}", "", "", "")

    def compare(
        self,
        title: str,
        old: float | None,
        new: float,
        unit: str = "s",
        *,
        times: float | None = None,
        under: float | None = None,
    ) -> None:
        """Less is better. The target is so many `times` less than the release, or `under` a figure."""
        ratio = old / new if old and new else None
        target, holds = "", None
        if times and ratio:
            target, holds = f"{times:g} times", ratio >= times
        if under:
            target, holds = f"under {_shown(under, unit)}", new < under
        self.line(
            title, _shown(old, unit), _shown(new, unit), f"{ratio:,.1f}" if ratio else "", target, holds
        )

    def line(self, title: str, old: str, new: str, ratio: str, target: str, holds: bool | None) -> None:
        self.misses += holds is False
        row(title, old, new, ratio, target, {True: "yes", False: "**no**", None: ""}[holds])


def _shown(figure: float | None, unit: str) -> str:
    if figure is None:
        return ""
    if unit == "s" and figure < 1:
        figure, unit = figure * 1000, "ms"
    return f"{figure:,.{0 if figure >= 100 else 1}f} {unit}"
