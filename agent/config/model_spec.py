"""A model as users write it: a name or `package.module:factory`, then any number of `,key=value`."""

import ast

from agent.errors import UserError

MAX_SPEC_CHARACTERS = 1000


def is_users_model(spec: str) -> bool:
    """Whether it names `package.module:factory`, so that building it runs a user's code."""
    return ":" in spec.partition(",")[0]


def parse_model(spec: str) -> tuple[str, dict[str, object]]:
    """The name, and the parameters that are written out."""
    if len(spec) > MAX_SPEC_CHARACTERS:
        raise UserError(f"a model or method may take {MAX_SPEC_CHARACTERS:,} characters, and this has {len(spec):,}")
    name, *assignments = (part.strip() for part in spec.split(","))
    name = name if is_users_model(name) else name.lower()  # Only the name of a user's module has a case.
    return name, dict(_parse_parameter(assignment, spec) for assignment in assignments)


def _parse_parameter(assignment: str, spec: str) -> tuple[str, object]:
    key, _, text = (part.strip() for part in assignment.partition("="))
    if not key.isidentifier() or not text:
        raise UserError(f"cannot read '{assignment}' in '{spec}'; after the name, write each parameter as ,KEY=VALUE")
    if text.lower() in ("true", "false"):
        return key, text.lower() == "true"
    try:
        return key, ast.literal_eval(text)
    except ValueError, SyntaxError, TypeError, OverflowError, MemoryError, RecursionError:
        return key, text
