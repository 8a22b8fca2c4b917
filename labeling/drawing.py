"""The arithmetic of a split: which cases must stay together, and where each such cluster goes."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping

from labeling.words import digest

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
) -> dict[str, str]:
    """Each cluster's split, given how many of its cases are in each stratum.

    Clusters are taken in a seeded order, and each joins the split that is furthest below its share of the
    cluster's strata. Ordering by a hash makes it the same on any machine, whatever the file's order.
    """
    shares = {split: share for split, share in {**shares, DEV: 1 - sum(shares.values())}.items() if share > 0}
    seen: Counter[Hashable] = Counter()
    filled: dict[str, Counter[Hashable]] = {split: Counter() for split in shares}
    placed = {}
    for cluster in sorted(strata, key=lambda cluster: (cluster not in dev_only, digest([seed, cluster]))):
        counts = strata[cluster]
        seen.update(counts)
        wanting = {
            # Rounded, and then decided by lot, so that no split wins every tie.
            split: (
                round(
                    sum(
                        n * (share * seen[stratum] - filled[split][stratum]) for stratum, n in counts.items()
                    ),
                    6,
                ),
                digest([seed, cluster, split]),
            )
            for split, share in shares.items()
        }
        placed[cluster] = DEV if cluster in dev_only else max(wanting, key=wanting.__getitem__)
        filled[placed[cluster]].update(counts)
    return placed
