import re

import pyarrow as pa
import pycld2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpusmith.pipeline.signals.cld2 import first_languages

SENTENCES = [
    "The river rose all night, and the ferry stayed in the harbour. ",
    "Der Fluss stieg die ganze Nacht, und die Fähre blieb im Hafen. ",
    "Река поднималась всю ночь, и паром остался в гавани. ",
    "河水整夜上涨，渡轮一直停在港口里没有开出去。",
    "𠮷田さんは一晩中、港で川の水位を見守っていました。",
    "<b>&eacute;</b> 1234 😀\n",
]
ODD = ["\0", "\x1b", "\x7f", "\x85", "\ufdd0", "\uffff", "\U0001fffe", "\U00030000", "\U000e0041"]
BLANKED = re.compile("[\0\x1b\x7f\x85\ufdd0\uffff\U0001fffe\U00030000\U000e0041]")


def by_pycld2(text):
    content = text.encode()
    if len(content) > 1800:
        middles = (len(content) * sixths // 6 for sixths in (1, 3, 5))
        text = b" ".join(content[middle - 300 : middle + 300] for middle in middles).decode(errors="ignore")
    try:
        found = pycld2.detect(text, isPlainText=True)
    except pycld2.error:
        found = pycld2.detect(BLANKED.sub(" ", text), isPlainText=True)
    return found[2][0][1:3]


runs = st.builds(str.__mul__, st.sampled_from(SENTENCES + ODD), st.integers(1, 30))


@given(st.lists(st.lists(runs, max_size=8).map("".join), max_size=6))
def test_a_batch_gets_what_pycld2_gives_each_sample(texts):
    assert first_languages(pa.array(["before", *texts]).slice(1)) == list(map(by_pycld2, texts))


@pytest.mark.parametrize("odd", ODD)
def test_an_odd_character_does_not_hide_the_language(odd):
    texts = [odd + SENTENCES[1] * 2 + odd, SENTENCES[2] + odd + SENTENCES[2]]
    assert [code for code, _ in first_languages(pa.array(texts))] == ["de", "ru"]


def test_a_long_header_does_not_decide():
    assert first_languages(pa.array([SENTENCES[0] * 40 + SENTENCES[1] * 400]))[0][0] == "de"


def test_bytes_that_are_not_utf8_stay_within_the_sample():
    texts = pa.array([b"\x80" * 200_000 + b"1" * 800_000, b"\x80" * 9, b"1\xf0"]).view(pa.string())
    assert first_languages(texts) == [("un", 0)] * 3
