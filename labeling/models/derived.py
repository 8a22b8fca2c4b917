"""What is worked out from the cases, to spare reading them all. No archive holds it."""

from django.db import models

from labeling.models.cases import CaseSet


class SearchPage(models.Model):
    """One shard of the search index of one block of cases. See `labeling.cases.search_index`."""

    case_set = models.ForeignKey(CaseSet, models.PROTECT, related_name="search_pages", db_index=False)
    shard = models.PositiveSmallIntegerField()
    after = models.BigIntegerField(help_text="The block has every case of the set whose key is above this,")
    last = models.BigIntegerField(help_text="and not above this.")
    terms = models.BinaryField(help_text="In rising order.")
    ends = models.BinaryField(help_text="Where each term's cases end.")
    cases = models.BinaryField(help_text="Compressed steps from one key to the next, beginning at `after`.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case_set", "shard", "after"], name="search_page_once")
        ]


class Tally(models.Model):
    """How many cases there are of one kind. Only the triggers of `labeling.db.tallies` write it.

    A kind can have several rows, which add up.
    """

    case_set = models.ForeignKey(CaseSet, models.PROTECT, related_name="+", db_index=False)
    imported_id = models.BigIntegerField()
    status = models.CharField(max_length=16)
    split = models.CharField(max_length=16)
    is_withdrawn = models.BooleanField()
    cases = models.BigIntegerField()
    stamp = models.FloatField(default=0, help_text="Drawn anew when a case comes, goes or changes its label.")

    class Meta:
        indexes = [
            models.Index(
                fields=["case_set", "imported_id", "status", "split", "is_withdrawn"], name="tally_kind"
            )
        ]
