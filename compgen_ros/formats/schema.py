"""Checks what a file holds against its format."""

from __future__ import annotations

import difflib
import reprlib
from typing import TYPE_CHECKING, TypeVar

import pydantic

from compgen_ros.core.errors import CompgenError

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

Value = TypeVar('Value')
_MOST_TOLD = 3


class Schema(pydantic.BaseModel):
    """A mapping in a file. A key that it does not define is refused, with the nearest that is."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode='before')
    @classmethod
    def _refuse_unknown_keys(cls, data: object) -> object:
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in keys:
                nearest = difflib.get_close_matches(str(key), keys, 1)
                hint = f' (is it {nearest[0]}?)' if nearest else ''
                raise ValueError(f'unknown key {key}{hint}; the keys are {", ".join(keys)}')
        return data


def validate(kind: type[Value], data: object, what: str = '') -> Value:
    """`data` as a `kind`: a Schema, a dataclass or any other type that pydantic knows.

    The error begins with `what`, such as "Cannot read the scene a.yaml", and names key and cause.
    """
    try:
        return pydantic.TypeAdapter(kind).validate_python(data)
    except pydantic.ValidationError as error:
        causes = '; '.join(map(_explain, error.errors()[:_MOST_TOLD]))
        raise CompgenError(f'{what}: {causes}' if what else causes) from error


def check_version(data: Value, newest: int) -> Value:
    """Refuse a mapping whose `format` is not known, before its other keys are looked at."""
    version = data.get('format', newest) if isinstance(data, dict) else newest
    if str(version) not in map(str, range(1, newest + 1)):
        raise CompgenError(f'format {version} is unknown; update compgen_ros')
    return data


def _explain(error: ErrorDetails) -> str:
    key = ''.join(f'[{part}]' if isinstance(part, int) else f'.{part}' for part in error['loc'])
    key = key.removeprefix('.')
    if error['type'] == 'missing':
        return f'{key} is missing'
    if error['type'] == 'value_error':
        cause = str(error['ctx']['error'])
        return f'under {key}, {cause}' if key else cause
    cause = error['msg'].removeprefix('Input ')
    if error['type'] in ('model_type', 'dataclass_type', 'dict_type'):
        cause = 'should be a mapping of keys to values'
    joint = ', but' if cause.startswith('should') else ':'
    return f'{key or "it"} is {reprlib.repr(error["input"])}{joint} {cause}'
