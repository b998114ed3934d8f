import base64
import csv
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import drop7
from drop7.display import plots
from drop7.studies import Experiment, Gate, Stage, conduct

PLOTS = ["Survival", "Scores", "Paired differences", "Running estimate", "Strength against time"]


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def extract_images(html):
    return re.findall(r'<img alt="([^"]+)" src="data:image/svg\+xml;base64,([^"]+)">', html)


def test_documented_workflow_produces_report(cli, request):
    text = (request.config.rootpath / "docs/own-code.md").read_text()
    Path("mine.py").write_text(re.search("```python.*?\n(.*?)```", text, re.DOTALL)[1])
    first_command, second_command = re.search("```sh\n(.*?)```", text, re.DOTALL)[1].splitlines()
    conclusion = cli(*first_command.split()[1:]).out.splitlines()[-1]
    assert conclusion.startswith("mine.py is better than random")
    assert cli(*second_command.split()[1:]).status == 0
    html = Path("report.html").read_text()
    assert conclusion in html
    assert [title for title, _ in extract_images(html)] == PLOTS
    assert not re.search("<script|<link|https?:", html)


def test_report_shows_gates_escapes_names_and_overwrites_only_reports(cli):
    name, stage = "=<b>$^$", Stage("screen", 1, 3, Gate("score.wins > 5"))
    conduct(Experiment({name: "centre", "base": "random"}, [stage], name="<i>"))
    Path("report.html").write_text("my notes")
    assert (cli("report").status, Path("report.html").read_text()) == (2, "my notes")
    Path("report.html").write_text(
        '<!doctype html>\n<html lang="en" data-generator="drop7 report">'
    )
    assert cli("report").status == 0
    html = Path("report.html").read_text()
    assert "score.wins &gt; 5" in html
    assert "Passed every stage: no candidate" in html
    assert not re.search("<b>|<i>", html)
    assert "=&lt;b&gt;$^$" in base64.b64decode(extract_images(html)[0][1]).decode()
    assert cli("runs", 1, "--csv").out.splitlines()[1].startswith(f"1,screen,'{name},1,")


def test_runs_lists_each_run_once_and_exports_original_results(cli):
    command = ("compare", "centre", "random", "--margin", 5_000, "--json")
    first_output = cli(*command).json
    single_run = drop7.run("leftmost", games=4, seed=9, luck=False)
    cli(*command)
    listed_runs = cli("runs", "--json").json["runs"]
    assert [(row["id"], row["title"]) for row in listed_runs] == [
        (2, "leftmost"),
        (1, "centre against random"),
    ]
    assert "centre against random" in cli("runs").out

    [stored_result] = cli("runs", 1, "--json").json["results"]
    assert stored_result["differences"] == first_output["differences"]
    assert [run["games"] for run in stored_result["runs"]] == [
        run["games"] for run in first_output["runs"]
    ]
    rows = list(csv.DictReader(cli("runs", 2, "--csv").out.splitlines()))
    assert [(int(row["seed"]), int(row["score"]), row["luck"]) for row in rows] == [
        (game.seed, game.score, "") for game in single_run.games
    ]


def test_missing_run_or_game_prints_error(cli, store_path):
    assert "no finished runs" in cli("report").err
    drop7.run("centre", games=3, luck=False)
    assert "is a directory" in cli("report", "--out", ".").err
    assert "no run 7" in cli("runs", 7).err
    with closing(sqlite3.connect(store_path)) as db, db:
        db.execute("DELETE FROM games WHERE seed = 2")
    assert "lost some games" in cli("report").err


def test_run_html_has_table_and_plots_for_one_game():
    html = drop7.run("centre", games=1, luck=False)._repr_html_()
    assert "<table>" in html
    assert [title for title, _ in extract_images(html)] == PLOTS[:2]


def test_survival_curve_counts_censored_games_as_alive():
    run = drop7.run("random", games=50, rules=drop7.Rules(cap=25), luck=False)
    [line] = plots._draw_survival(plots.Figure().add_subplot(), [plots._Arm(run, {}, None)])
    assert 0 < run.censored < 50
    assert line.get_ydata()[-1] == pytest.approx(run.censored / 50)


@pytest.mark.parametrize("command", ["runs", "report"])
def test_missing_store_is_reported_and_not_created(cli, tmp_path, command):
    assert "there is no store" in cli(command, "--store", tmp_path / "typo" / "games.sqlite").err
    assert not (tmp_path / "typo").exists()
