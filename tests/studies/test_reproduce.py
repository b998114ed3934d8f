import json

import pytest
from published_cases import load_cases, load_published_labels, to_position

from drop7 import Decision, policy
from drop7.studies import Lab, reproduce
from drop7.studies.published import clone, cvar
from drop7.studies.published.report import PublishedMetric
from drop7.studies.published.veto import EARLY_RULES
from drop7.studies.published.veto_teachers import TEACHERS, compute_agreement


@pytest.mark.parametrize(
    ("actual", "published", "matches", "formatted"),
    [
        (98.65625, "98.66", True, "98.66"),
        (98.654, "98.66", False, "98.65"),
        (404_048, "404,047", False, "404,048"),
        (87_112.125, "87,112.00", False, "87,112.12"),
        (-21_887.3, "-21,887", True, "-21,887"),
        (21_887, "-21,887", False, "21,887"),
        (139 / 492, "28.25%", True, "28.25%"),
        (0.2826, "28.25%", False, "28.26%"),
        (6.274e-19, "6.27e-19", True, "6.27e-19"),
        (0.0, "6.27e-19", False, "0.00e+00"),
        (None, "0", False, "-"),
    ],
)
def test_published_metric_matches_at_published_precision(actual, published, matches, formatted):
    metric = PublishedMetric("", actual, published)
    assert (metric.matches, metric.formatted_actual) == (matches, formatted)


def test_reproduce_lists_studies_and_suggests_close_name(cli):
    assert [entry["study"] for entry in cli("reproduce", "--json").json["studies"]] == [
        "cvar",
        *(f"veto-{name}" for name in ("pilot", "compression", "quality", "teachers", "retest")),
        "clone",
    ]
    assert "Core-minutes" in cli("reproduce").out
    status, _, err = cli("reproduce", "veto-retset")
    assert status == 2
    assert "did you mean veto-retest" in err


def test_reproduce_cvar_matches_and_exits_1_on_mismatch(cli, monkeypatch):
    report = cli("reproduce", "cvar", "--json").json
    assert (report["study"], report["matches"]) == ("cvar", True)
    actual = {figure["name"]: figure["ours"] for figure in report["figures"]}
    assert (actual["cvar: mean score"], actual["depth 3: mean score"]) == (87_112, 176_819.75)
    assert [gate["passed"] for gate in report["gates"]] == [False]
    assert [stage["seed"] for stage in report["unplayed"]] == [0x3E9E0000]

    monkeypatch.setitem(cvar._PUBLISHED, "candidate.mean_score", "87,113")
    status, out, _ = cli("reproduce", "cvar", "--json")
    assert (status, json.loads(out)["matches"]) == (1, False)


def test_reproduce_clone_matches_with_published_labels(monkeypatch):
    splits = {clone.TRAINING_SEEDS: "training", clone.TEST_SEEDS: "test"}
    monkeypatch.setattr(
        Lab, "make_labels", lambda _lab, _teacher, seeds: load_published_labels(splits[seeds])
    )
    report = reproduce("clone")
    assert report.matches
    met_conditions = [check.condition for check in report.verdicts[0].checks if check.met]
    assert met_conditions == ["test.regret <= 0.9 * centre_first.regret", "mirror_gap <= 1e-12"]
    assert "Left unplayed: games against depth 4 (32 games from seed 0x3de30000)" in str(report)


def test_teacher_decisions_match_reference_cases():
    cases = load_cases("teachers")

    def analyze_cases(spec):
        veto = policy(spec, EARLY_RULES)
        defaults = [Decision(case["default_column"], tuple(case["q"])) for case in cases]
        return list(map(veto.trial, map(to_position, cases), defaults, strict=True))

    reference_analyses = analyze_cases("veto")
    assert [analysis.column for analysis in reference_analyses] == [
        case["column"] for case in cases
    ]
    self_agreement = compute_agreement(reference_analyses, reference_analyses)
    assert (
        self_agreement["recalled"],
        self_agreement["kept"],
        self_agreement["rank_agreement"],
    ) == (2, 1, 1)
    for name, spec in TEACHERS.items():
        actual = analyze_cases(spec)
        assert [analysis.column for analysis in actual] == [
            test_case["variant_columns"][name] for test_case in cases
        ]
        equal_count = sum(case["variant_columns"][name] == case["column"] for case in cases)
        assert compute_agreement(actual, reference_analyses)["agreement"] == equal_count


def test_methods_benchmark_reports_pilot_target(cli):
    figures = cli("bench", "methods", "--quick", "--json").json["figures"]
    assert [figure["at_most"] for figure in figures if "pilot" in figure["name"]] == [125 * 0.4948]
