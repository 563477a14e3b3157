"""The settings of the pipeline."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from agent.config.model_spec import is_users_model, parse_model
from agent.config.shapes import Lines, Polygons
from agent.config.table import Table
from agent.errors import UserError

MODEL_SETTINGS = {"sensitivity": 1.0, "hold": 1e6}
"""The settings that a model's description may also give, with their largest values."""


class DetectionSettings(Table):
    """How frames become events."""

    model: str = Field(
        default="adaptive", description="The background model: a name such as `ostd,rank=5`, or `module:factory`."
    )
    max_pixels: Annotated[int, Field(ge=1024)] | Literal["native"] = Field(
        default=400 * 300, description="Larger frames are scaled down by a whole factor to fit. `native` never scales."
    )
    sensitivity: float = Field(default=0.5, ge=0, le=1, description="From 0 to 1. More finds fainter objects.")
    hold: float = Field(
        default=60.0, ge=0, le=1e6, description="Seconds for which an object that no longer stirs is reported."
    )
    min_area: float = Field(default=0.0001, ge=0, le=1, description="The smallest object, as a share of the picture.")
    max_area: float = Field(default=1.0, gt=0, le=1, description="The largest object, as a share of the picture.")
    min_duration: float = Field(default=0.3, ge=0, description="Seconds for which something must be seen to count.")
    off_delay: float = Field(default=5.0, ge=0, description="Seconds without an object that end an event.")
    max_duration: float = Field(default=600.0, ge=1, description="Seconds after which an event ends in any case.")
    tamper: bool = Field(default=True, description="Report a lens that is covered, blinded or turned away.")
    zones: Polygons = Field(default_factory=dict, description="Regions that each have a state of their own.")
    lines: Lines = Field(default_factory=dict, description="Lines whose crossings are counted.")
    ignore: Polygons = Field(default_factory=dict, description="Regions in which nothing is foreground.")
    privacy: Polygons = Field(default_factory=dict, description="Regions blanked before anything looks at a frame.")
    store_mb: float = Field(default=0.0, ge=0, le=1e9, description="Megabytes of events to keep for each camera.")
    parts_model: str | None = Field(default=None, description="A file from `parts train`, to find each object's pose.")
    parts_budget: float = Field(default=0.25, ge=0.001, le=1, description="The share of a core that poses may take.")

    @field_validator("sensitivity", "min_area", "max_area", mode="before")
    @classmethod
    def _refuse_percentages(cls, value: object) -> object:
        if isinstance(value, int | float) and 1 < value <= 100:
            raise ValueError(f"should be less than or equal to 1 (for {value:g}%, write {value / 100:g})")
        return value

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        copy._fold_model_parameters()
        return copy

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self._fold_model_parameters()
        return self

    def _fold_model_parameters(self) -> None:
        """`adaptive,hold=5` gives `hold` where that is left out. It stays left out, so another model replaces it."""
        parameters = _built_in_parameters(self.model)
        for name in MODEL_SETTINGS.keys() - self.model_fields_set:
            value = parameters.get(name)
            if isinstance(value, int | float) and 0 <= value <= MODEL_SETTINGS[name]:
                self.__dict__[name] = float(value)
            else:
                self.__dict__[name] = DetectionSettings.model_fields[name].default


def _built_in_parameters(spec: str) -> Mapping[str, object]:
    """A user's model may mean something else by the same names. Mistakes are named when the model is built."""
    if "," in spec and not is_users_model(spec):
        with suppress(UserError):
            return parse_model(spec)[1]
    return {}
