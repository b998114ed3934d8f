"""The behaviour signature. Update it only in a commit that is meant to change values or games."""

EXPECTED_SIGNATURES = {
    "champion": "3b26fcb3",
    "ecosystem": "5900a32d",
    "games": "fbeff943",
    "methods": "658ab517",
    "search": "6fc19746",
}


def test_bench_signature_matches_pinned_values(cli):
    report = cli("bench", "--signature", "--json").json
    assert report["signatures"] == EXPECTED_SIGNATURES
    assert report["signature"] == "4380341d"
