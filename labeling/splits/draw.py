"""The arithmetic of a split: which cases must stay together, and where each such cluster goes."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from itertools import accumulate

from common.text import digest

DEV = "dev"


def clusters(keys: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From each case's (group, text), each group's cluster. Groups that share a duplicate text are one."""
    parent: dict[str, str] = {}

    def root(group: str) -> str:
        while parent.setdefault(group, group) != group:
            parent[group] = parent[parent[group]]
            group = parent[group]
        return group

    first_with_text: dict[str, str] = {}
    for group, text in keys:
        # The smaller name wins, so that the order of the cases changes nothing.
        low, high = sorted([root(group), root(first_with_text.setdefault(text, group))])
        parent[high] = low
    return {group: root(group) for group in parent}


def draw(
    strata: Mapping[str, Counter[Hashable]],
    *,
    shares: Mapping[str, float],
    seed: int,
    dev_only: Collection[str] = (),
    seen: Collection[str] = (),
) -> dict[str, str]:
    """Each cluster's split, given how many of its cases are in each stratum. One stratum must hold them all.

    The clusters are lined up by halving them evenly again and again, and the line is cut at the shares.
    Either half is as likely to come first, so large and rare clusters are drawn as often as any other;
    giving each to the split that most wants it would keep them out of a small one.
    Lots are hashes, which makes the draw the same on any machine, whatever the file's order.

    The `seen` clusters go to dev, unless the rest cannot fill half the first share. They then line up last.
    """
    sizes = {cluster: max(counts.values()) for cluster, counts in strata.items()}
    splits = [*shares, DEV]
    cuts = [round(share * sum(sizes.values()), 6) for share in accumulate(shares.values())]
    placed = dict.fromkeys(dev_only, DEV)

    def place(line: list[str], start: int, depth: int) -> None:
        end = start + sum(sizes[cluster] for cluster in line)
        if len(line) > 1 and any(start < cut < end for cut in cuts):
            first, second = _halves(line, strata, lot=[seed, depth])
            place(first, start, depth + 1)
            place(second, start + sum(sizes[cluster] for cluster in first), depth + 1)
        else:
            placed.update(dict.fromkeys(line, splits[bisect_right(cuts, (start + end) / 2)]))

    # The largest go first, and the small ones then even out what they leave.
    free = sorted(strata.keys() - placed, key=lambda cluster: (-sizes[cluster], digest([seed, cluster])))
    fresh = [cluster for cluster in free if cluster not in seen]
    used = [cluster for cluster in free if cluster in seen]
    place(fresh, 0, 0)
    if (fresh_cases := sum(sizes[cluster] for cluster in fresh)) < cuts[0] / 2:
        place(used, fresh_cases, 0)
    else:
        placed.update(dict.fromkeys(used, DEV))
    return placed


def _halves(
    line: Collection[str], strata: Mapping[str, Counter[Hashable]], lot: object
) -> tuple[list[str], list[str]]:
    """Each cluster joins the half that so far has less of its strata, the rare ones weighing most."""
    totals: Counter[Hashable] = Counter()
    for cluster in line:
        totals.update(strata[cluster])
    # Whole numbers, so that a tie is exactly a tie.
    weights = {stratum: 10**9 // total for stratum, total in totals.items()}

    first: list[str] = []
    second: list[str] = []
    lead: Counter[Hashable] = Counter()
    for cluster in line:
        counts = strata[cluster]
        ahead = sum(n * weights[stratum] * lead[stratum] for stratum, n in counts.items())
        goes_first = ahead < 0 if ahead else int(digest([lot, cluster]), 16) % 2 == 0
        (first if goes_first else second).append(cluster)
        (lead.update if goes_first else lead.subtract)(counts)
    return first, second
