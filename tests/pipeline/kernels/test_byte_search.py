import random

import numpy as np
import pytest

from corpusmith.pipeline.kernels.byte_search import find, holds


@pytest.mark.parametrize("word", [b"a", b"ab", b"abba", b"WARC-Record-ID: "])
def test_a_word_is_found_wherever_it_lies_and_a_near_miss_is_not(word):
    near_miss = word[:1] + b"?" * (len(word) - 2) + word[-1:] if len(word) > 2 else b""
    for at in [*range(20), *range(490, 530), *range(1010, 1030)]:
        for text in (
            b"." * at + word,
            near_miss + b"." * at + word + b"." * 600,
            b"." * at + word[:-1] + near_miss[1:],
        ):
            assert holds(text, word) == (word in text)


def test_a_byte_is_found_as_python_finds_it():
    text = bytes(random.Random(0).choices(b"<abcdefgh", k=300)) + b"abc"
    found = [find(np.frombuffer(text, np.uint8), at, ord("<")) for at in range(len(text) + 1)]
    assert found == [(text + b"<").find(b"<", at) for at in range(len(text) + 1)]
