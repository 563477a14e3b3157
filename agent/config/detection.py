"""The settings of the pipeline."""

from typing import Annotated, Literal

from pydantic import Field

from agent.config.shapes import Lines, Polygons
from agent.config.table import Table


class DetectionSettings(Table):
    """How frames become events."""

    model: str = Field(
        default="adaptive", description="The background model: a name with parameters, or package.module:factory."
    )
    max_pixels: Annotated[int, Field(ge=1024)] | Literal["native"] = Field(
        default=400 * 300, description="Larger frames are scaled down by a whole factor until they fit."
    )
    sensitivity: float = Field(default=0.5, ge=0, le=1, description="More finds fainter objects, and more non-objects.")
    hold: float = Field(default=60.0, ge=0, le=1e6, description="Seconds for which what has stopped stays an object.")
    min_area: float = Field(default=0.001, ge=0, le=1, description="The smallest object, as a share of the picture.")
    max_area: float = Field(default=1.0, gt=0, le=1, description="The largest object, as a share of the picture.")
    min_duration: float = Field(default=0.3, ge=0, description="Seconds before a track can be confirmed.")
    off_delay: float = Field(default=5.0, ge=0, description="Seconds without an object that end an event.")
    max_duration: float = Field(default=600.0, ge=1, description="Seconds after which an event ends in any case.")
    tamper: bool = Field(default=True, description="Report a lens that is covered, blinded or turned away.")
    zones: Polygons = Field(default_factory=dict, description="Regions that each have a state of their own.")
    lines: Lines = Field(default_factory=dict, description="Lines whose crossings are counted.")
    ignore: Polygons = Field(default_factory=dict, description="Regions in which nothing is foreground.")
    privacy: Polygons = Field(default_factory=dict, description="Regions blanked before anything looks at a frame.")
    store_mb: float = Field(default=0.0, ge=0, le=1e9, description="Megabytes of events to keep. 0 keeps none.")
    parts_model: str | None = Field(default=None, description="A file from `parts train`, to find each object's pose.")
    parts_budget: float = Field(default=0.25, ge=0.001, le=1, description="The share of a core that poses may take.")
