"""Raised and lowered text, note marks and code within a line, written so that they keep their meaning."""

import re

from .blocks import BACKTICK, LEVEL, LOWER, NOTE, RAISE

_RAISE, _LOWER, _NOTE, _LEVEL, _BACKTICK = map(chr, (RAISE, LOWER, NOTE, LEVEL, BACKTICK))
_STARTS = _RAISE + _LOWER + _NOTE
_SPAN = re.compile(f"([{_STARTS}])([^{_STARTS}{_LEVEL}]*){_LEVEL}")
_FRACTION = re.compile(rf"{_RAISE}(\d+){_LEVEL}[/⁄]{_LOWER}(\d+){_LEVEL}")
_CODE = re.compile(f"{_BACKTICK}+([^{_BACKTICK}]*){_BACKTICK}*")
_ONE_TERM = re.compile(r"[-+−–]?(?:\d+(?:\.\d+)?|[^\W\d]+)|\d*[-+−–]|\([^()]*\)")
_ENDING = re.compile(r"st|nd|rd|th|er|re|[eè]re|[eè]me|nde|lle|me|[ºª]", re.IGNORECASE)  # 1st, 2ème
_MOST_NESTED = 4
_LEFT_OPEN = {RAISE: "^(", LOWER: "_(", NOTE: "(", LEVEL: ")"}


def write_spans(text: str, markdown: bool) -> str:
    if _BACKTICK in text:
        text = _CODE.sub(_code, text) if markdown else text.replace(_BACKTICK, "")
    if not (_LEVEL in text or _RAISE in text or _LOWER in text or _NOTE in text):
        return text
    text = _FRACTION.sub(lambda found: f"{' ' * _before(found).isdigit()}{found[1]}/{found[2]}", text)
    for _ in range(_MOST_NESTED):
        text = _SPAN.sub(_span, text)
    return text.strip(_STARTS + _LEVEL).translate(_LEFT_OPEN)


def _before(found: re.Match[str]) -> str:
    return found.string[max(found.start() - 1, 0) : found.start()]


def _span(found: re.Match[str]) -> str:
    kind, inner = found[1], found[2].strip()
    is_sign = not any(map(str.isalnum, inner)) and inner not in ("+", "-", "−", "–")  # such as ® or *
    if is_sign or (kind != _LOWER and inner.startswith("[")):
        return found[2]
    if kind == _NOTE:
        return f"[{inner}]"
    if kind == _RAISE and (inner in ("TM", "SM") or (_before(found).isalnum() and _ENDING.fullmatch(inner))):
        return inner
    after = found.string[found.end() : found.end() + 1]
    runs_on = after.isalnum() and after.isdigit() == inner[-1].isdigit()
    term = inner if _ONE_TERM.fullmatch(inner) and not runs_on else f"({inner})"
    return ("^" if kind == _RAISE else "_") + term


def fence_for(code: str, least: int) -> str:
    """More backticks than any run of them in the code."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _code(found: re.Match[str]) -> str:
    fence, padding = fence_for(found[1], 1), " " * ("`" in found[1])
    return found[1] and f"{fence}{padding}{found[1]}{padding}{fence}"
