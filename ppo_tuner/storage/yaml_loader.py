"""YAML 1.2, within limits, and with no type that JSON lacks.

A value that only looks like a number, a date or a time stays text, as it was typed.
"""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from ppo_tuner.storage.limits import check_size, without_repeats

BOOLEAN_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_TAG = "tag:yaml.org,2002:"
_EXAMPLES = {"null": "null", "bool": "true", "int": "3", "float": "0.5"}
_KINDS = *_EXAMPLES, "str", "seq", "map", "merge"
_NO_BREAK_SPACE = "\N{NO-BREAK SPACE}".encode()
_TEXT_KEYS = "_name", "experimentName"
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(_\d{3})+(\.\d*)?")  # 1_000 is a number, and 3_3 a name
_MISSED_FLOAT = re.compile(r"[-+]?\.\d+[eE]\d+")  # by ruamel.yaml, against the standard


def _kind(node: Node) -> str:
    return str(node.tag).removeprefix(_TAG)


def _is_tagged(node: Node) -> bool:
    """Whether its type was typed, as in `!!str yes`."""
    return bool(node.ctag is not None and node.ctag.handle == "!!")


def _is_plain_text(node: Node) -> bool:
    is_plain = isinstance(node, ScalarNode) and node.style is None and not _is_tagged(node)
    return is_plain and _kind(node) == "str"


def _fits_its_kind(node: Node, constructor: SafeConstructor) -> bool:
    if _kind(node) == "null" and isinstance(node, ScalarNode):  # ruamel.yaml takes any text
        return node.value in ("", "~", "null", "Null", "NULL")
    try:
        constructor.construct_object(node)
    except (LookupError, ValueError):
        return False
    return True


def _is_word(node: Node) -> bool:
    return _is_plain_text(node) and node.value.lower() in BOOLEAN_WORDS


def _children(node: Node) -> list[Node]:
    if isinstance(node, MappingNode):
        return [each for pair in node.value for each in pair]
    return list(node.value) if isinstance(node, SequenceNode) else []


def _booleans(node: Node) -> list[Node]:
    """Yes, no, on and off are booleans as a key's value, and in a list of nothing else."""
    if isinstance(node, MappingNode):
        return [each for key, each in node.value if _is_word(each) and key.value not in _TEXT_KEYS]
    others = [each for each in _children(node) if not _is_word(each)]
    is_switch = all(_kind(each) in ("bool", "null") for each in others)
    return list(filter(_is_word, _children(node))) if is_switch else []


def _settle_types(node: Node, plain_text: bool, constructor: SafeConstructor) -> None:
    kind, line = _kind(node), node.start_mark.line + 1
    is_name = (
        kind in ("int", "float") and "_" in node.value and not _THOUSANDS.fullmatch(node.value)
    )
    if (is_name and not _is_tagged(node)) or kind in ("timestamp", "value"):
        node.tag = f"{_TAG}str"
    elif kind not in _KINDS:
        raise ValueError(f"line {line} has the tag {kind}. Give text, numbers, lists or keys")
    elif kind in _EXAMPLES and not _fits_its_kind(node, constructor):
        raise ValueError(
            f"line {line} has {str(node.value)[:40]!r}, which is no {kind} such as "
            f"{_EXAMPLES[kind]}. Correct it, or write it as text in quotes with no tag"
        )
    elif _is_plain_text(node) and _MISSED_FLOAT.fullmatch(node.value):
        node.tag = f"{_TAG}float"
    if _is_plain_text(node) and not plain_text:
        raise ValueError(f"line {line} has text without quotes")
    if isinstance(node, MappingNode):
        if not all(isinstance(key, ScalarNode) for key, _ in node.value):
            raise ValueError(f"a key in line {line} is no name. Put it in quotes")
        without_repeats([(key.value, None) for key, _ in node.value])
    for child in _children(node):
        _settle_types(child, plain_text, constructor)
    for child in _booleans(node):
        child.tag = f"{_TAG}bool"


def load_yaml(content: bytes, *, plain_text: bool) -> Any:
    """Raises ValueError, also for text without quotes unless `plain_text` allows that."""
    reader = YAML(typ="safe", pure=True)
    try:
        if (root := reader.compose(content)) is None:
            return None
        check_size(root, _children)  # before merge keys copy anything
        _settle_types(root, plain_text, reader.constructor)
        return reader.constructor.construct_document(root)
    except YAMLError as error:
        hint = "\nIt holds a no-break space, as text from a web page does. Type a plain one"
        raise ValueError(f"{error}{hint if _NO_BREAK_SPACE in content else ''}") from None
    except (AssertionError, OverflowError) as error:  # at `%YAML 1.3`, or an escape past Unicode
        raise ValueError(f"it has a bad %YAML line or \\U escape ({error}). Remove that") from None
