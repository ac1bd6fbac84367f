"""Settings checked against a schema, in any letter case, with messages that name the key."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from gridtool.common.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)


def spelling(word: Any, choices: Iterable[object]) -> Any:
    """The first choice that is `word`, or else that differs from it only in case and outer blanks, or else `word`.

    >>> spelling(" NADAM", ["Adam", "Nadam"]), spelling("2", [1, 2]), spelling("SGD", ["Adam"])
    ('Nadam', 2, 'SGD')
    """
    if not isinstance(word, str) or word in (choices := list(choices)):
        return word
    plain = word.strip().casefold()
    return next((each for each in choices if each is not None and str(each).casefold() == plain), word)


def respelled(keys: Mapping[Any, Any], known: Iterable[str]) -> dict[Any, Any]:
    """`keys` in the `spelling` of those `known`. Raises a ValueError if two of them become one."""
    known, given = list(known), dict[Any, Any]()
    for key in keys:
        if (other := given.setdefault(spelling(key, known), key)) != key:
            raise ValueError(f"'{other}' and '{key}' are the same key. Keep one.")
    return {proper: keys[key] for proper, key in given.items()}


def _words(kind: Any) -> tuple[object, ...]:
    """The literal choices in a type, but not those in other settings that it holds."""
    if get_origin(kind) is Literal:
        return get_args(kind)
    return tuple(word for part in get_args(kind) for word in _words(part))


@cache
def _choices(model: type[BaseModel]) -> dict[str, tuple[object, ...]]:
    """Each key, aliases first, with the words that its value may be."""
    fields = model.model_fields
    named = {field.alias: field for field in fields.values() if field.alias} | fields
    return {key: _words(field.annotation) for key, field in named.items()}


def _remedy(model: type[BaseModel], key: str) -> str:
    """What to do about a key that `model` does not have."""
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel) and key in _choices(type(field.default)):
            return f" It goes under '{name}'."
    known = sorted(_choices(model))
    return did_you_mean(key, known) or f" Known: {', '.join(known)}."


def _may_be_empty(field: FieldInfo | None) -> bool:
    """Whether a key with no value stands for its default: a section, a list or free text, but no number or choice."""
    return field is not None and (
        field.annotation is str
        or isinstance(field.get_default(call_default_factory=True), BaseModel | tuple | dict)
    )


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the right one. An empty section has its defaults.

    Keys, and the words of a `Literal`, may come in any case.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        """The names and aliases of its fields."""
        return list(_choices(cls))

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known, kept = _choices(cls), {}
        for key, value in respelled(data, known).items():
            if key not in known:
                raise ValueError(f"unknown key '{key}'.{_remedy(cls, str(key))}")
            if known[key] and isinstance(value, list | tuple):
                kept[key] = [spelling(each, known[key]) for each in value]
            elif value is not None or not _may_be_empty(cls.model_fields.get(key)):
                kept[key] = spelling(value, known[key])
        for name, field in cls.model_fields.items():
            if field.alias != name and {name, field.alias} <= kept.keys():
                raise ValueError(f"'{field.alias}' and '{name}' are the same key. Keep one.")
        return kept


def validate(model: type[Model], data: object, source: object) -> Model:
    """`data` as a `model`, or an `InputError` that names `source` and the first bad key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "missing":
            cause = "this key is required. Add it."
        elif first["type"] == "model_type":
            cause = f"expected 'key: value' lines, not {first['input']!r:.60}."
        elif first["type"] != "value_error":
            cause = f"{cause}, not {first['input']!r:.60}."
        raise InputError(": ".join(filter(None, [str(source), key.lstrip("."), cause]))) from None
