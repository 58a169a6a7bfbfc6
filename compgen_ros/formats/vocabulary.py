"""A vocabulary file, which is also the `vocabulary` of model.yaml."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

from compgen_ros.formats.schema import Schema

Words = Annotated[list[str], Field(min_length=1)]


def _any_case(value: object) -> object:
    if isinstance(value, dict):
        return {_any_case(key): item for key, item in value.items()}
    return value.strip().lower() if isinstance(value, str) else value


def _spelt_out(entry: object) -> object:
    if isinstance(entry, dict) and 'form' not in entry:
        raise ValueError(f'a sentence with a colon and a space needs quotes, unlike {entry}')
    return {'form': entry} if isinstance(entry, str) else entry


class SlotEntry(Schema):
    name: Annotated[str, Field(coerce_numbers_to_str=True)]
    kind: Annotated[Literal['motion', 'appearance'], BeforeValidator(_any_case)]
    words: Words


class SlotsFile(BaseModel, defer_build=True):
    """Format 1: a single form, with one word from each slot."""

    slots: list[Annotated[SlotEntry, BeforeValidator(_any_case)]] = Field(min_length=1)


class FormEntry(Schema):
    form: str
    only: dict[str, Words] = Field(default_factory=dict)
    repeats: bool = False
    paraphrases: Annotated[list[str], BeforeValidator(lambda value: value or [])] = Field(
        default_factory=list
    )


class FormsFile(Schema):
    """Format 2: any number of forms, whose variables take the words of a category.

    Format 3 adds `paraphrases`, and is written only if there are any.
    """

    format: int = 2
    categories: Annotated[dict[str, Words], BeforeValidator(lambda value: value or {})] = Field(
        default_factory=dict
    )
    forms: list[Annotated[FormEntry, BeforeValidator(_spelt_out)]] = Field(min_length=1)
