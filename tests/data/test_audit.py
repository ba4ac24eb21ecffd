import json
import subprocess
import sys

import pytest
from PIL import Image

from launch.audit import run_audit
from mpoxray.data.dataset import DataOptions
from mpoxray.errors import InputError


def audit(source, *, as_json=False, against=None, sheet=None):
    run_audit(str(source), DataOptions(), as_json=as_json, against=against, sheet=sheet)


def test_json_describes_a_set_too_small_to_split_and_its_overlap_with_any_other(write, tmp_path, capsys):
    root = write({"a/1.png": 0, "a/2.png": 1, "b/3.png": 0})
    (root / "notes.txt").write_text("hello")
    other = write({"x/4.png": 1, "y/5.png": 2}, "other")
    audit(root, as_json=True, against=str(other), sheet=tmp_path / "sheet.png")
    told = json.loads(capsys.readouterr().out)
    assert (told["items"], told["classes"]) == (3, {"a": 2, "b": 1})
    assert told["groups"] == {"a/1.png": "a/1.png", "a/2.png": "a/2.png", "b/3.png": "a/1.png"}
    assert told["skipped"]["notes.txt"] == "not an image"
    assert (told["conflicts"], told["overlap"]) == ([["a/1.png", "b/3.png"]], ["external:x/4.png"])
    assert "too small to split" in told["findings"][-1]
    with Image.open(tmp_path / "sheet.png") as sheet:
        assert sheet.getpixel((50, 50)) == sheet.getpixel((162, 50)) != (255, 255, 255) == sheet.getpixel((274, 50))


def test_the_contact_sheet_tells_accented_letters_apart(write, tmp_path):
    for letter in "éñ":
        audit(write({f"a/{letter}.png": 0, "b/1.png": 0}, letter), sheet=tmp_path / f"{letter}.png")
    assert (tmp_path / "é.png").read_bytes() != (tmp_path / "ñ.png").read_bytes()


def test_users_text_is_not_markup(tmp_path, capsys):
    (tmp_path / "table.csv").write_text("[/bold]x,label\n1,[red]a\n2,:smile:\n3,[red]a\n")
    audit(tmp_path / "table.csv")
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[/bold]x", "[red]a", ":smile:"))
    with pytest.raises(InputError, match="this is a table"):
        audit(tmp_path / "table.csv", sheet=tmp_path / "sheet.png")


def test_reading_needs_neither_ray_nor_torch():
    code = "import sys, launch.audit; sys.exit(bool({'ray', 'torch'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
