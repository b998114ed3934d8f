import base64
import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

from drop7.display.tables import Table

EXPERIMENT = r"""
question = "bell\u0007 \u009b31m"
baseline = "leftmost"
[arms]
"_red\u001b[31m\nline" = "centre"
"日本語 🎲" = "random"
[[stages]]
name = "title\u001b]0;x\u0007\r"
seed = 1
games = 3
gate = ["score.mean > 0"]
"""
CONTROL_CHARACTER = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def test_names_stay_text_in_the_terminal_and_in_the_report(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("names.toml").write_text(EXPERIMENT, "utf-8")
    with warnings.catch_warnings(action="error", category=UserWarning):
        outputs = [cli("experiment", "names.toml").out, cli("report").out, cli("runs", 1).out]
    html = Path("report.html").read_text("utf-8")
    assert not CONTROL_CHARACTER.search("".join([*outputs, html]))
    assert r"_red\x1b[31m\nline" in outputs[0]

    images = re.findall('base64,([^"]+)', html)
    assert len(images) == 5
    for image in images:
        texts = set(ElementTree.fromstring(base64.b64decode(image)).itertext())
        assert texts >= {r"_red\x1b[31m\nline", "日本語 🎲"}


def test_table_columns_align_by_display_width():
    lines = str(Table([["日本", "x"], ["a\nb", "10"]])).splitlines()
    assert lines == ["日本   x", "----  --", r"a\nb  10"]
