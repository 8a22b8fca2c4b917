from common.text import digest, digest_of_texts


def test_the_quick_digest_of_texts_is_the_usual_one():
    for character in [*map(chr, range(300)), "中", "😀", "\u2028", "\ud800", ""]:
        for first, others in [(f"a{character}b", []), ("", ["plain", character * 70])]:
            assert digest_of_texts(first, others) == digest([first, others])
