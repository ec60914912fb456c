"""The base of all settings (recipe tables, objectives, training), the TOML files that hold them, and their errors."""

import json
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from .errors import UsageError
from .location import Location

_MAX_DEPTH = 100
_TOO_DEEP = f"its values are nested more than {_MAX_DEPTH} levels deep. Flatten them."
# What word processors, chat windows and Windows paths do to a TOML file.
_TOML_HINTS = (
    (r"(?m)^```", "Remove the lines of backticks."),
    (r"= *\[?[“”‘’]", "Use straight quotes."),
    (r'= *\[?"[^"\n]*\\', "Write paths with forward slashes, or in 'single quotes'."),
    ("\xa0", "Replace the non-breaking spaces with plain ones."),
)


def read_toml(file: Location, wanted: str = "the path of a TOML recipe") -> dict[str, Any]:
    """`wanted` says what to give in place of a file that is not there."""
    if not file.is_file():
        raise UsageError(f"{file}: no such file. Give {wanted}.")
    content = file.read_bytes()
    try:
        # Like JSON, TOML begins with an ASCII character, by which the forms of Unicode can be told apart.
        text = content.decode(json.detect_encoding(content)).removesuffix("\x1a")
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{file}: byte {error.start} is not UTF-8. Save the file as UTF-8.") from None
    except RecursionError:
        raise UsageError(f"{file}: {_TOO_DEEP}") from None
    except tomllib.TOMLDecodeError as error:
        hint = next((hint for pattern, hint in _TOML_HINTS if re.search(pattern, text)), "Correct it.")
        raise UsageError(f"{file}: not valid TOML: {error}. {hint}") from None


def suggestion(word: str, known: list[str]) -> str:
    """The remedy for a name that is not among the known ones."""
    nearest = get_close_matches(word.lower(), known, n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Known: {', '.join(known) or 'none'}."


def is_nested_deeper(values: Any, depth: int) -> bool:
    level = [values]
    for _ in range(depth):
        inner = (value for node in level for value in (node.values() if isinstance(node, Mapping) else node))
        if not (level := [value for value in inner if isinstance(value, dict | list | tuple)]):
            return False
    return True


def is_none(value: Any) -> bool:
    """For `exclude_if`: a key that was added later stays out of the ids of artifacts that do not use it."""
    return value is None


class Settings(BaseModel):
    """Frozen and closed: an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(f'unknown key "{key}". {suggestion(str(key), list(cls.model_fields))}')
        return values

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str, context: Any = None) -> Self:
        """Validate what a user wrote at `place` (a file or a flag), or raise a `UsageError`."""
        if is_nested_deeper(values, _MAX_DEPTH):
            raise UsageError(f"{place}: {_TOO_DEEP}")
        try:
            return cls.model_validate(values, context=context)
        except ValidationError as error:
            first = error.errors()[0]
            key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
            if first["type"] == "value_error":
                cause = str(first["ctx"]["error"])
            elif first["type"] == "missing":
                cause = "this key is required."
            else:
                cause = f"{first['msg'][0].lower()}{first['msg'][1:]}, not {first['input']!r:.80}."
            raise UsageError(": ".join(part for part in (place, key.lstrip("."), cause) if part)) from None
