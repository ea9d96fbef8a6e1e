"""Numbers as programs print them."""

import re

NUMBER = r"[-+]?(?:(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf(?:inity)?)\b)"
LONGEST_LIST = 20_000  # characters
_GROUPED = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?![,\d]\d|\d)(?:\.\d+)?"  # 1,234.5
_WITH_COMMA = r"[-+]?\d+,\d+(?![,.]?\d)"  # 0,75
_SCALES = {"k": 1e3, "K": 1e3, "M": 1e6}
# As in 1.5, '1.5', [1.5], tensor(1.5), np.float32(1.5), 1.5k and 45/50.
VALUE = (
    r"""["']?(?:[A-Za-z_][\w.]{0,30}\()?"""
    rf"(?:\[+(?P<several>[^\]]{{0,{LONGEST_LIST}}})\]|"
    rf"(?:(?P<grouped>{_GROUPED})|(?P<one>{_WITH_COMMA}|{NUMBER}))"
    r"(?:(?P<scale>[kKM]\b)|/(?P<whole>[1-9]\d{0,20})(?![./]?\d)|(?P<time>[:hm]\d))?)"
)
_CELL = re.compile(rf"{VALUE}\)?%?")


def number_in(found: re.Match[str] | None) -> float | None:
    """Of a match of `VALUE`. A list counts as its mean, as from environments side by side."""
    if found is None or found["time"]:  # 1:23:45 is no 1
        return None
    if found["several"] is None:
        digits = found["grouped"].replace(",", "") if found["grouped"] else found["one"]
        scale = _SCALES.get(found["scale"], 1)
        return float(digits.replace(",", ".")) * scale / int(found["whole"] or 1)
    parts = found["several"].replace(",", " ").split()
    if parts and all(re.fullmatch(NUMBER, part) for part in parts):
        return sum(map(float, parts)) / len(parts)
    return None


def number_in_cell(cell: str) -> float | None:
    return number_in(_CELL.fullmatch(cell))
