"""Language labels from CLD2. The score is the share of the text that is in the language."""

import re
from typing import Annotated

import pyarrow as pa
import pycld2
from pydantic import AfterValidator, BeforeValidator, Field

from ..inputs.recipe_paths import one_or_many
from .cld2 import first_languages

UNDETERMINED = "und"
ANY_LANGUAGE = "*"
_MODERN_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "sr-ME": "sr"}
# Joke languages and bare scripts, which CLD2 also sees in short English texts.
_NOT_LANGUAGES = ("un", "tlh", "xx", "zz")
_LABELS = {
    code: _MODERN_CODES.get(code, code)
    for name, code in pycld2.LANGUAGES
    if name in pycld2.DETECTED_LANGUAGES and not code.startswith(_NOT_LANGUAGES)
}


def _checked_code(code: str) -> str:
    lower = code.lower()
    if lower in (UNDETERMINED, ANY_LANGUAGE, *_LABELS.values()):
        return lower
    named = (_LABELS.get(code) for name, code in pycld2.LANGUAGES if len(lower) > 2 and name.lower().startswith(lower))
    meant = _LABELS.get(re.split("[-_]", lower)[0]) or next(filter(None, named), None)
    remedy = f'Did you mean "{meant}"?' if meant else 'Use an ISO 639-1 code such as "en", or "und" for undetermined.'
    raise ValueError(f'no document can be labelled "{code}". {remedy}')


LanguageCodes = Annotated[
    tuple[Annotated[str, AfterValidator(_checked_code)], ...], BeforeValidator(one_or_many), Field(min_length=1)
]


def label_languages(texts: pa.StringArray) -> list[tuple[str, float]]:
    return [
        (_LABELS[code], percent / 100) if code in _LABELS else (UNDETERMINED, 0.0)
        for code, percent in first_languages(texts)
    ]
