"""Puts a trial's parameters into the words of a command. No shell sees them."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from ppo_tuner.common.text import did_you_mean, readable
from ppo_tuner.errors import InputError
from ppo_tuner.study.table import flatten

SEED, FOLDER = "seed", "folder"
_NAME = r"[^\W\d][\w./-]*"
_LONGEST_NUMBER = 40  # characters


def _pattern(names: Collection[str]) -> re.Pattern[str]:
    """`${name}` is left to the script, as Hydra has a use for it. `{{name}}` is `{name}`."""
    name = "|".join([*map(re.escape, names), _NAME])
    return re.compile(rf"(?<!\$)\{{(?:(?P<plain>\{{(?:{name})\}})|(?P<name>{name}))\}}")


def placeholders(words: Sequence[str], names: Collection[str] = ()) -> list[str]:
    """Those in the words. The `names` may be of any form."""
    matches = (each for word in words for each in _pattern(names).finditer(word))
    return [each["name"] for each in matches if each["name"]]


def parameter_names(space: Any, prefix: str = "") -> Iterator[str]:
    """Those that the space's configurations may have, as `flatten` gives them."""
    for key, entry in space.items() if isinstance(space, Mapping) else ():
        if key != "_name":
            yield f"{prefix}{key}"
            options = entry.get("_value") if isinstance(entry, Mapping) else None
            for option in options if isinstance(options, list) else ():
                yield from parameter_names(option, f"{prefix}{key}.")


def check_placeholders(words: Sequence[str], space: Any) -> None:
    known = list(dict.fromkeys([*parameter_names(space), SEED, FOLDER]))
    with_format = rf"(?<![$\{{])\{{({'|'.join(map(re.escape, known))})[:!][^{{}}]*\}}"
    for found in (found for word in words for found in re.finditer(with_format, word)):
        if found[0][1:-1] not in known:
            raise InputError(f"{readable(found[0])} has a format. Write {{{readable(found[1])}}}.")
    for name in placeholders(words, known):
        if name not in known:
            advice = did_you_mean(name, known) or f"For those very braces, write {{{{{name}}}}}."
            raise InputError(
                f"The placeholder {{{readable(name)}}} names no parameter. {advice} "
                f"The names are {readable(', '.join(known), 2000)}."
            )


def as_text(value: Any) -> str:
    if isinstance(value, float):
        # argparse takes -1e-05 for an option, and PyYAML takes 1e-05 for a text.
        digits = format(Decimal(repr(value)), "f")
        digits += "" if "." in digits else ".0"
        return digits if len(digits) <= _LONGEST_NUMBER else repr(value)
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return str(value)


def filled(
    words: Sequence[str], params: Mapping[str, Any], own: Mapping[str, Any], appends: bool
) -> list[str]:
    """The command of one trial. `own` has its seed and folder, unless parameters have those names.

    A word for a parameter of a branch that was not taken is left out, with its option.
    """
    flat = flatten(params)
    texts = {name: as_text(value) for name, value in {**own, **flat}.items()}
    pattern, command, before = _pattern(texts), [], ""
    for word in words:
        if texts.keys() >= set(placeholders([word], texts)):
            command.append(pattern.sub(lambda each: each["plain"] or texts[each["name"]], word))
        elif pattern.fullmatch(word) and re.fullmatch(r"--?[^\W\d][\w.-]*", before):
            command.pop()
        before = word
    placed = set(placeholders(words, texts))
    for name in (name for name in flat if appends and name not in placed):
        is_like_option = isinstance(flat[name], str) and flat[name].startswith("-")
        command += [f"--{name}={texts[name]}"] if is_like_option else [f"--{name}", texts[name]]
    return command
