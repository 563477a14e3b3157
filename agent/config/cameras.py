"""Where a camera's frames come from, and which way up they are."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, field_validator

from agent.config.detection import DetectionSettings
from agent.config.table import Table

MAX_STACK = 7

View = Literal["full", "cropped"]

_FROM_LIST = BeforeValidator(lambda value: tuple(value) if isinstance(value, list) else value)
_Side = Annotated[int, Field(ge=16, le=8192)]
_Row = Annotated[tuple[float, float, float], _FROM_LIST]


class SourceSettings(Table):
    """One source of frames."""

    source: str = Field(min_length=1, repr=False, description="The camera, stream, pipe or recording to watch.")
    password_file: str | None = Field(default=None, description="A file or systemd credential with the password.")
    ca_file: str | None = Field(default=None, description="The camera's own certificate, or its authority's.")
    size: Annotated[tuple[_Side, _Side], _FROM_LIST] | None = Field(
        default=None, description="The `[width, height]` to ask of a USB, Pi or Jetson camera, before rotation."
    )
    view: View | None = Field(default=None, description="`full` or `cropped`, for a Pi or Jetson camera.")
    fps: float | None = Field(default=None, gt=0, description="Frames a second. A faster live source is thinned.")
    rotation: Literal[0, 90, 180, 270] = Field(default=0, description="Degrees clockwise: 0, 90, 180 or 270.")
    flip: Literal["horizontal", "vertical"] | None = Field(default=None, description="`horizontal` or `vertical`.")
    timeout: float = Field(default=10.0, ge=0.2, le=1e6, description="Seconds without a frame until it is offline.")
    levels: Annotated[tuple[float, float], _FROM_LIST] | None = Field(
        default=None, description="The values that become black and white in 8 bits, as in `[7000, 9000]`."
    )
    delay: float = Field(default=0.0, ge=0, le=2, description="In a stack, seconds from capture to arrival.")

    @field_validator("levels")
    @classmethod
    def _check_levels(cls, levels: tuple[float, float] | None) -> tuple[float, float] | None:
        if levels and levels[0] >= levels[1]:
            raise ValueError("should be [black, white], with black the smaller")
        return levels

    @property
    def lacks_view(self) -> bool:
        """Whether it is a Pi or Jetson camera that leaves out `view`."""
        return self.view is None and self.source.lower().startswith(("picamera:", "jetson:"))


class LayerSettings(SourceSettings):
    """A source whose bands are added to a camera's."""

    homography: Annotated[tuple[_Row, _Row, _Row], _FROM_LIST] | None = Field(
        default=None, description="The 3x3 matrix from its pixels to the camera's. Left out, it is stretched to fit."
    )

    @field_validator("homography")
    @classmethod
    def _check_homography(cls, rows: tuple[_Row, _Row, _Row] | None) -> tuple[_Row, _Row, _Row] | None:
        if rows:
            (a, b, c), (d, e, f), (g, h, i) = rows
            if abs(a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)) < 1e-12:
                raise ValueError("has no inverse, so it would flatten the picture to a line")
        return rows


class CameraSettings(SourceSettings, DetectionSettings):
    """One camera. Detection settings that it leaves out come from `[detection]`."""

    background: str | None = Field(
        default=None, min_length=1, description="A picture of the empty scene to start from."
    )
    loop: bool = Field(default=False, description="Start a recording again at its end.")
    stack: Annotated[tuple[LayerSettings, ...], Field(max_length=MAX_STACK), _FROM_LIST] = Field(
        default=(), description="Further sources, whose bands follow those of `source`."
    )

    @property
    def is_tied_to_view(self) -> bool:
        """Whether another view would uncover what is private, misalign the stack, or differ from `background`."""
        return bool(self.privacy or self.stack or self.background)

    def with_view(self, default: View | None = None) -> CameraSettings:
        """With `default` for each Pi or Jetson source that leaves out `view`.

        Without one it is the full view, unless the settings are tied to a view, which may be the cropped one.
        """
        if not any(layer.lacks_view for layer in (self, *self.stack)):
            return self
        filled = {"view": default or ("cropped" if self.is_tied_to_view else "full")}
        stack = tuple(layer.model_copy(update=filled) if layer.lacks_view else layer for layer in self.stack)
        return self.model_copy(update={"stack": stack, **(filled if self.lacks_view else {})})
