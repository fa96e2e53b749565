"""pydantic, with the modules that it imports when a model is first defined and used."""

import contextlib
import datetime
from typing import Annotated, Literal

import pydantic

for name in "dataclasses", "ConfigDict", "EmailStr", "RootModel", "TypeAdapter", "field_validator", "validate_call":
    getattr(pydantic, name)


class Example(pydantic.BaseModel):
    count: Annotated[int, pydantic.Field(gt=0)]
    kind: Literal["a", "b"] = "a"
    days: list[datetime.date] | None = None


Example.model_validate_json('{"count": 1, "days": ["2025-01-01"]}').model_dump_json()
Example.model_json_schema()
with contextlib.suppress(pydantic.ValidationError):
    Example(count=0)
