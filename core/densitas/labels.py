"""What a user calls a model. None of it changes the fit."""

from typing import Annotated

from pydantic import BaseModel, Field

LONGEST_LABEL = 255  # that of a file's name, which is the default
_MOST_TAGS = 64  # a list of models shows them all, so they stay small

Label = Annotated[str, Field(max_length=LONGEST_LABEL)]
Tags = Annotated[dict[Annotated[Label, Field(min_length=1)], Label], Field(max_length=_MOST_TAGS)]


class Labels(BaseModel, extra="forbid", frozen=True):
    """A model's label and tags, as a caller gives them. None leaves one as it would be."""

    label: Label | None = Field(None, description="Your own name for the model; by default, the file's")
    tags: Tags | None = Field(None, description='Your own notes to find it by, such as {"team": "pricing"}')
