import csv
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from launch.report import latex
from launch.report.blocks import Table
from launch.report.files import table_csv
from launch.report.tables import descriptive, standings
from launch.report.wording import number, p_value, span
from launch.statistics.study import summarise


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_every_figure_is_a_pdf_and_a_png_and_every_table_csv_and_latex(folder):
    figures = list(folder.glob("figures/*.pdf"))
    assert len(figures) == (folder / "report.html").read_text().count("<figure>") - 2  # the opening repeats two
    for figure in figures:
        assert figure.read_bytes().startswith(b"%PDF")
        with Image.open(figure.with_suffix(".png")) as image:
            assert np.ptp(np.asarray(image.convert("L"))) > 200
    tables = list(folder.glob("tables/*.csv"))
    assert len(tables) == (folder / "report.html").read_text().count("<table>")
    assert all(table.with_suffix(".tex").is_file() for table in tables)


def test_names_stay_text_in_csv(folder, awkward):
    expected = ["'=1+1" if name == "=1+1" else name for name in awkward]
    assert [row[0] for row in rows(folder / "tables/final-by-class.csv")[1:]] == expected
    assert rows(folder / "tables/final-confusion-counts.csv")[0][1:] == expected
    assert not [cell for path in folder.glob("tables/*.csv") for row in rows(path) for cell in row if cell[:1] == "="]


def test_csv_has_whole_numbers_and_two_columns_for_an_interval():
    cells = [["a", number(-1.23456789e-7), span((-0.5, 0.25)), p_value(1e-9)], ["b", number(None), span(None), ""]]
    text = table_csv(Table("", ["Method", "Gap", "CI", "p"], cells))
    assert text == 'Method,Gap,"CI, low","CI, high",p\na,-1.23456789e-07,-0.5,0.25,1e-09\nb,,,,\n'


def test_names_stay_text_in_latex(folder):
    text = (folder / "tables/final-by-class.tex").read_text()
    for cell in (r"\textless{}b\textgreater{}x\textless{}/b\textgreater{}", r"a\_b\%", "=1+1", r"\$a\$", "{[}/red]"):
        assert f"\n{cell} & " in text
    assert latex.escape("a--b é") == r"a-{}-b \'{e}"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(folder, tmp_path):
    tables = shutil.copytree(folder / "tables", tmp_path / "tables")
    letters = [*map(chr, range(1, 0x180)), *latex.SYMBOLS]
    (tables / "methods.tex").write_text(latex.table(Table("Letters", ["Letter"], [[each] for each in letters])))
    shutil.copy(folder / "tables/methods.tex", tables / "prose.tex")
    (tables / "all.tex").write_text((tables / "all.tex").read_text().replace(r"\end{d", r"\input{prose}\end{d"))
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=tables, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]


def test_csv_has_no_cell_that_a_spreadsheet_would_read_as_a_date(functions):
    whole = functions(problems=2)
    runs = [run for run in whole.runs if run.method == "fast" or (run.method == "middling" and run.repeat < 9)]
    ranking = summarise(replace(whole, runs=runs)).stages["functions"].ranking
    assert table_csv(standings(ranking, "problem")).splitlines() == [
        "Method,Mean rank,Best,Worst,Wins,ties,losses",
        "fast,1.0,1.0,1.0,2,0,0",
        "middling,2.0,2.0,2.0,0,0,2",
        "slow,,,,,,",
    ]
    _, _, middling, slow = table_csv(descriptive(ranking.problems["f01-d05"])).splitlines()
    assert middling.startswith("middling,9,")
    assert slow == "slow,0,,,,,,,,,"
