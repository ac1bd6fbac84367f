"""Settings from YAML files, checked against a schema, with messages that name the key."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from gridtool.common.errors import InputError, did_you_mean

Model = TypeVar("Model", bound=BaseModel)


class Loader(yaml.CSafeLoader):
    """Safe YAML in which `1e6` and `1e-08` are numbers, and the last of a repeated key wins."""


Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789")
)


class StrictLoader(Loader):
    """As `Loader`, but a repeated key is an error: one of its two values would be lost."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is given twice", key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(content: bytes, source: object, loader: type[Loader] = StrictLoader) -> Any:
    """The value of a YAML document; `source` names it in messages."""
    try:
        return yaml.load(content, loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}. Correct the YAML there.") from None
    except (yaml.YAMLError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{source} is not YAML text ({cause}). Save it as plain UTF-8.") from None


def read_yaml(path: Path, loader: type[Loader] = StrictLoader) -> Any:
    """The value of a YAML file."""
    try:
        return parse_yaml(path.read_bytes(), path, loader)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


class Settings(BaseModel):
    """Frozen settings that refuse an unknown key and suggest the right one. An empty section has its defaults."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            known = {key for name, field in cls.model_fields.items() for key in (name, field.alias or name)}
            for key in data:
                if key not in known:
                    remedy = did_you_mean(str(key), sorted(known)) or f" Known: {', '.join(sorted(known))}."
                    raise ValueError(f"unknown key '{key}'.{remedy}")
            sections = {
                n for n, field in cls.model_fields.items() if isinstance(field.default, BaseModel | tuple)
            }
            data = {key: value for key, value in data.items() if value is not None or key not in sections}
        return data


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
