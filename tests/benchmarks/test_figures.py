import re
from importlib.util import find_spec

from benchmarks.figures import PAGES, figures


def block(command, output="old\n", titles=""):
    return f"Method.\n\n```sh\n{command}\n```\n\n<!-- output{titles} -->\n{output}<!-- end -->\n"


def test_a_figure_is_replaced_by_its_commands_output_unless_that_fails(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(block('echo "$DATA/clip"') + block("echo half; false"))
    assert [figure.regenerate(tmp_path) for figure in figures(tmp_path)] == [True, False]
    assert page.read_text() == block('echo "$DATA/clip"', "\nclip\n\n") + block("echo half; false")


def test_a_page_keeps_only_the_tables_that_it_names_and_fails_if_one_is_gone(tmp_path):
    page = tmp_path / "page.md"
    command = r"printf 'Speed, ms\n\n| 1 |\n| 2 |\n\nMemory\n\n| 3 |\n\nTotal: 4\n'"
    gone = block(f"{command} # again", titles=": Speed; Size")
    page.write_text(block(command, titles=": Speed; Total") + gone)
    assert [figure.regenerate(tmp_path) for figure in figures(tmp_path)] == [True, False]
    assert page.read_text() == block(command, "\nSpeed, ms\n\n| 1 |\n| 2 |\n\nTotal: 4\n\n", ": Speed; Total") + gone


def test_every_block_of_the_manual_is_found_and_names_a_benchmark_that_exists():
    found = figures()
    assert len(set(found)) == sum(page.read_text().count("<!-- output") for page in PAGES.glob("*.md")) > 0
    modules = {module for figure in found for module in re.findall(r"-m (benchmarks\S*)", figure.command)}
    assert [module for module in modules if find_spec(module) is None] == []
