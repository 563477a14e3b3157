"""The sequences of poses that a skeleton file holds, whatever its format."""

from dataclasses import dataclass

from algorithms.arrays import Array


@dataclass(frozen=True)
class Sequences:
    """Each of `joints` is (frames, joints, 2 or 3), with NaN for a missing joint."""

    joints: list[Array]
    bones: Array | None = None
    times: list[Array] | None = None
    tracks: list[tuple[str, int]] | None = None
    """Each one's camera and track."""
    actions: Array | None = None
    """The true labels, for scoring alone."""
    action_names: Array | None = None

    def action_name(self, action: object) -> str:
        """Numbered actions index `action_names`, if all of them can."""
        names, actions = self.action_names, self.actions
        if names is None or actions is None or not isinstance(action, int):
            return str(action)
        return str(names[action] if actions.min() >= 0 and actions.max() < len(names) else action)
