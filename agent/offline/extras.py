"""Libraries that only some commands need, and that are installed as extras."""

from importlib.util import find_spec

from agent.errors import UserError


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Say how to get `modules` if one is missing. Nothing is imported."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise UserError(
            f"{purpose} needs {' and '.join(missing)}; in stillwatch's source folder, run: pip install -e '.[{extra}]'"
        )
