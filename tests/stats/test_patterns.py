import numpy as np

from stats.patterns import alike, numbered


def test_an_array_is_numbered_as_a_list_is():
    draw = np.random.default_rng(1)
    for size in (0, 1, 50):
        groups = draw.integers(20, size=size)
        assert numbered(groups).tolist() == numbered(groups.tolist()).tolist()


def test_cases_are_alike_only_where_every_one_of_very_many_columns_is():
    table = np.ones((200, 150), dtype=np.bool_)
    table[np.arange(100), np.arange(100)] = False

    assert numbered(alike(*table.T)).tolist() == [*range(100), *[100] * 100]
