"""Which totals of some cases can be shown together, without giving away a few cases' own values."""

from collections.abc import Collection

import numpy as np

from stats.rates import Floats

ROUNDING = 1e-9


class Disclosure:
    """The totals shown so far, which begin with that of all the cases.

    Sums and differences of totals give exactly what lies in the span of their sets. If a set of k cases
    does, each of them has a leverage of 1/k or more in that span. So keeping every leverage below that
    keeps all such sets out of reach, however the totals are combined.
    """

    def __init__(self, cases: Collection[int], *, fewest: int) -> None:
        self._cases = np.array(sorted(cases), dtype=np.int64)
        self._limit = 1 / (fewest - 1) - ROUNDING
        self._basis: list[Floats] = []
        self._leverage = np.zeros(len(cases))
        self.add(cases)

    def allows(self, members: Collection[int]) -> bool:
        """Members that are not among the cases are passed over."""
        new = self._new_direction(members)
        return new is None or bool((self._leverage + new**2).max() < self._limit)

    def add(self, members: Collection[int]) -> None:
        if (new := self._new_direction(members)) is not None:
            self._basis.append(new)
            self._leverage += new**2

    def add_if_allowed(self, members: Collection[int]) -> bool:
        if is_allowed := self.allows(members):
            self.add(members)
        return is_allowed

    def _new_direction(self, members: Collection[int]) -> Floats | None:
        """None for a total that follows from those already shown."""
        rest = np.isin(self._cases, np.fromiter(members, dtype=np.int64)).astype(np.float64)
        for known in self._basis:
            rest -= (rest * known).sum() * known
        size = float(np.square(rest).sum())
        return rest / size**0.5 if size > ROUNDING else None
