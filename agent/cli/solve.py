"""`stillwatch solve`"""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from agent.errors import UserError
lazy from agent.config.model_spec import parse_model
lazy from agent.offline.graphical import load_uai, timed_solution
lazy from algorithms.graphical.registry import solver_function

_EXHAUSTIVE = ("auto", "branch-and-bound", "astar")
"""Only a limit stops these short of a proof."""


def solve(
    file: Annotated[Path, typer.Argument(metavar="MODEL", help="A pairwise model, as a .uai or .uai.gz file.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="A solver (astar, loopy, ilp...), with parameters (fans,size=3).")
    ] = "auto",
    time_limit: Annotated[
        float, typer.Option(metavar="S", help="Seconds after which the best answer so far is given. inf for no limit.")
    ] = 60.0,
    memory: Annotated[
        int, typer.Option(metavar="MB", min=1, help="What the solver may take, besides the model.")
    ] = 1024,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the labels of least energy in a graphical model.

    The default method also proves that they are the best, if its time and memory allow.
    """
    if not time_limit > 0:
        raise UserError(f"--time-limit must be more than 0 seconds, not {time_limit:g}")
    name, parameters = parse_model(method)
    solver = solver_function(name, parameters)
    solution, seconds = timed_solution(load_uai(file), solver, time_limit, memory)

    labels = solution.labels.tolist()
    if as_json:
        energy, bound = (value if math.isfinite(value) else None for value in (solution.energy, solution.lower_bound))
        fields = {"energy": energy, "labels": labels, "lower_bound": bound, "certified": solution.certified}
        typer.echo(json.dumps(fields | {"seconds": seconds}))
    else:
        typer.echo(f"energy       {solution.energy:.8f}")
        typer.echo(f"lower bound  {solution.lower_bound:.8f}")
        typer.echo(f"certified    {'yes' if solution.certified else 'no'}")
        typer.echo(f"seconds      {seconds:.4f}")
        typer.echo(f"labels       {' '.join(map(str, labels))}")
    if solution.lower_bound == math.inf:
        typer.echo("Every labelling has probability 0.", err=True)
    elif solution.is_final and not solution.certified:
        typer.echo(f"Energies this large are exact to {solution.rounding:.1g} only, too coarse for a proof.", err=True)
    elif not solution.certified and seconds >= time_limit:
        typer.echo("The time ran out before these labels were proved the best; raise --time-limit.", err=True)
    elif not solution.certified and name in _EXHAUSTIVE:
        typer.echo("The memory ran out before these labels were proved the best; raise --memory.", err=True)
