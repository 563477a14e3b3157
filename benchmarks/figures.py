"""Runs the commands in docs/benchmarks/, and writes what each prints into the page below it.

The output goes between `<!-- output -->` and `<!-- end -->`. With `<!-- output: By footage; Delay -->`, the page keeps
only the paragraphs that begin with those words, and the table below each.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ROOT / "docs/benchmarks"

_FIGURE = re.compile(
    r"```sh\n(?P<command>[^`]*)```\n\n<!-- output(?:: (?P<titles>[^\n]+))? -->\n(?P<output>.*?)<!-- end -->\n",
    re.DOTALL,
)


def excerpt(output: str, titles: Sequence[str]) -> str | None:
    """The paragraphs that begin with `titles`, each with its table. None if one is missing."""
    found = [re.search(rf"(?m)^{re.escape(title)}.*(?:\n.+)*(?:\n(?:\n\|.*)+)?", output) for title in titles]
    return "\n\n".join(each[0] for each in found if each) if all(found) else None


@dataclass(frozen=True)
class Figure:
    page: Path
    command: str
    titles: tuple[str, ...] = ()

    def regenerate(self, data: Path) -> bool:
        """A command that fails, or no longer prints one of the titles, leaves the page as it was."""
        search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"DATA": str(data), "PATH": search_path}
        result = subprocess.run(
            ["bash", "-ec", self.command], cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True, check=False
        )
        output = excerpt(result.stdout, self.titles) if self.titles else result.stdout
        if result.returncode or output is None:
            print(result.stdout, file=sys.stderr)
            return False
        text = self.page.read_text(encoding="utf-8")
        start, end = next(found for found in _FIGURE.finditer(text) if found["command"] == self.command).span("output")
        output = output.replace(f"{data}/", "").strip()
        self.page.write_text(f"{text[:start]}\n{output}\n\n{text[end:]}", encoding="utf-8")
        return True


def figures(pages: Path = PAGES) -> list[Figure]:
    return [
        Figure(page, found["command"], tuple(found["titles"].split("; ")) if found["titles"] else ())
        for page in sorted(pages.glob("*.md"))
        for found in _FIGURE.finditer(page.read_text(encoding="utf-8"))
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.figures", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that docs/benchmarks.md describes")
    parser.add_argument("words", nargs="*", help="run only the commands or pages that contain one of these")
    arguments = parser.parse_args()
    words = arguments.words or [""]
    chosen = [each for each in figures() if any(word in f"{each.page.name} {each.command}" for word in words)]
    if not arguments.data.is_dir() or not chosen:
        parser.exit(2, f"{arguments.data} is no folder\n" if chosen else "no command or page contains these words\n")
    failures = 0
    for figure in chosen:
        print(f"$ {figure.command.strip()}", file=sys.stderr)
        began = time.monotonic()
        failures += not (is_done := figure.regenerate(arguments.data.resolve()))
        print(f"{'Done' if is_done else 'Failed'} after {time.monotonic() - began:.0f} s", file=sys.stderr)
    sys.exit(f"{failures} of {len(chosen)} commands failed" if failures else None)


if __name__ == "__main__":
    main()
