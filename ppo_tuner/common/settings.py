"""The one settings system: frozen pydantic models, whose errors give key, value and fix."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from ppo_tuner.common.text import did_you_mean
from ppo_tuner.errors import InputError

_Own = TypeVar("_Own", bound="Settings")


class SettingError(InputError):
    """One setting has a value that it cannot take."""

    def __init__(self, name: str, value: Any, expected: str) -> None:
        super().__init__(f"The parameter {name} is {value!r}. Give {expected}.")
        self.name, self.value, self.expected = name, value, expected

    def __reduce__(self) -> Any:
        return SettingError, (self.name, self.value, self.expected)


def _in_range(kind: object, low: float, high: float) -> str:
    noun, form = ("a whole number", ".0f") if kind is int else ("a number", "g")
    ends = f"from {low:{form}} to {high:{form}}" if high < math.inf else f"of at least {low:{form}}"
    return f"{noun} {ends}"


def number(default: float, low: float, high: float = math.inf) -> Any:
    return Field(default, ge=low, le=high, description=_in_range(float, low, high))


def positive(default: float) -> Any:
    return Field(default, gt=0, description="a number above 0")


def whole(default: int | None, low: int, high: int | None = None) -> Any:
    return Field(default, ge=low, le=high, description=_in_range(int, low, high or math.inf))


def flag(default: bool) -> Any:
    return Field(default, strict=True, description="true or false")


def one_of(default: str, *names: str) -> Any:
    """A field for one of the names, in any letter case."""
    expected = f"one of {', '.join(names)}"
    return Field(default, description=expected, json_schema_extra={"names": list(names)})


def some_of(default: tuple[str, ...], names: tuple[str, ...], fewest: int) -> Any:
    """A field for a list of the names, which it puts in their own order."""
    expected = f"a list of {fewest} or more of {', '.join(names)}"
    extra: dict[str, Any] = {"names": list(names)}
    return Field(default, min_length=fewest, description=expected, json_schema_extra=extra)


def _among(value: Any, names: Any) -> Any:
    several = isinstance(value, list | tuple)
    given = {str(item).lower() for item in (value if several else [value])}
    if value is None or not given <= set(names):
        raise ValueError(value)
    return tuple(name for name in names if name in given) if several else given.pop()


class Settings(BaseModel):
    """Values that are checked once, when the object is made, and never change.

    A field may itself be a `Settings`: a group, such as those of a network. Users' parameters are
    flat all the same, and the constructor hands each to the group that declares it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # A subclass sets these to give inherited fields other defaults, or narrower ranges.
    defaults: ClassVar[Mapping[str, Any]] = {}
    limits: ClassVar[Mapping[str, tuple[float, float]]] = {}

    def __init__(self, **given: Any) -> None:
        """Raises SettingError, or InputError for an unknown name."""
        fields = type(self).model_fields
        for name, group in self._groups().items():
            if name not in given:
                given[name] = group(
                    **{key: given.pop(key) for key in group.names() if key in given}
                )
        _refuse_unknown(given, list(fields))
        try:
            super().__init__(**{**self.defaults, **given})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            expected = str(fields[name].description)
            if name in self.limits:
                expected = _in_range(fields[name].annotation, *self.limits[name])
            raise SettingError(name, given.get(name), expected) from None

    @field_validator("*", mode="before")
    @classmethod
    def _as_people_write_it(cls, value: Any, info: ValidationInfo) -> Any:
        field = cls.model_fields[str(info.field_name)]
        if isinstance(field.json_schema_extra, dict):
            return _among(value, field.json_schema_extra["names"])
        if isinstance(value, bool) and field.annotation is not bool:
            raise ValueError(value)
        if isinstance(value, str) and field.annotation in (int, float, int | None):
            with contextlib.suppress(ValueError):
                return float(value)  # YAML 1.1 hands over 1e-4 as text
        return value

    @field_validator("*")
    @classmethod
    def _within_limits(cls, value: Any, info: ValidationInfo) -> Any:
        if (ends := cls.limits.get(str(info.field_name))) and not ends[0] <= value <= ends[1]:
            raise ValueError(value)
        return value

    @classmethod
    def _groups(cls) -> dict[str, type["Settings"]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {n: k for n, k in kinds.items() if type(k) is type(cls) and issubclass(k, Settings)}

    @classmethod
    def names(cls) -> Iterator[str]:
        """The names of its parameters, those of its groups included."""
        groups = cls._groups()
        for name in cls.model_fields:
            yield from groups[name].names() if name in groups else [name]

    @classmethod
    def from_parameters(cls: type[_Own], parameters: Mapping[str, Any], **defaults: Any) -> _Own:
        """Reads flat parameters, in which an architecture choice comes as {"_value": ...}."""
        given = {str(key).lower(): _unwrapped(value) for key, value in parameters.items()}
        _refuse_unknown(given, list(cls.names()))
        if len(given) < len(parameters):
            raise InputError(f"A parameter stands twice in {', '.join(parameters)}. Keep one.")
        return cls(**defaults | given)

    def to_parameters(self) -> dict[str, Any]:
        """The flat parameters from which `from_parameters` makes these settings."""
        parts = (v.to_parameters() if isinstance(v, Settings) else {k: v} for k, v in self)
        return {key: value for part in parts for key, value in part.items()}


def _unwrapped(value: Any) -> Any:
    return (
        value["_value"] if isinstance(value, dict) and {"_idx", "_value"} <= value.keys() else value
    )


def _refuse_unknown(given: Mapping[str, Any], names: list[str]) -> None:
    for key in given:
        if key in ("turns", "steps"):
            raise InputError(
                f"There is no parameter {key!r}. The budget is not tuned: set it with --{key}."
            )
        if key not in names:
            advice = did_you_mean(key, names) or f"The parameters are {', '.join(names)}."
            raise InputError(f"There is no parameter {key!r}. {advice}")


def no_effect(idle: Mapping[str, str]) -> str:
    """One sentence on parameters that have no effect, from the reason for each."""
    groups = (
        f"{', '.join(key for key in idle if idle[key] == reason)} ({reason})"
        for reason in dict.fromkeys(idle.values())
    )
    return f"These have no effect: {'; '.join(groups)}."
