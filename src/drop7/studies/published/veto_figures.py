"""The values that drop7-bench published for the veto's games, at their printed precision."""

type Games = list[tuple[int, ...]]
"""In seed order: score, move count, and optionally the routed and override counts."""

PILOT = {
    "baseline.mean_score": "159,616",
    "baseline.mean_moves": "105",
    "candidate.mean_score": "404,047",
    "candidate.mean_moves": "250",
    "candidate.routed": "179",
    "candidate.overrides": "12",
    "candidate.challengers": "1,063",
    "candidate.passing": "15",
    "candidate.failed_survival": "214",
    "candidate.failed_clears": "598",
    "candidate.failed_return": "1,048",
    "candidate.failed_band": "120",
}
PILOT_OVERRIDES = {
    "mean bound": "9,899.72",
    "mean gain in clears": "5.60714",
    "mean loss in value": "2,313.21",
    "mean gain in survivals": "0.3333",
}

COMPRESSION = {
    "baseline.columns_rolled_out": "1,242",
    "baseline.rollout_moves": "201,677",
    "baseline.continuation_calls": "192,983",
    "candidate.columns_rolled_out": "1,122",
    "candidate.rollout_moves": "160,738",
    "candidate.continuation_calls": "152,884",
    "candidate.mean_score": "404,047",
    "candidate.overrides": "12",
}

QUALITY = {
    "candidate.mean_score": "174,659.50",
    "candidate.mean_moves": "113.75",
    "candidate.clears_per_move": "2.05055",
    "candidate.reveals_per_move": "1.12967",
    "candidate.lower_half_score": "70,333.0",
    "baseline.mean_score": "107,007.75",
    "baseline.mean_moves": "72.50",
    "baseline.clears_per_move": "1.84483",
    "baseline.reveals_per_move": "0.98966",
    "baseline.lower_half_score": "79,575.5",
    "pairs.positive_leaving_one_out": "4",
    "pairs.joint_wins_after_first": "1",
}
QUALITY_VETO_GAMES: Games = [(404_047, 250), (153_925, 100), (59_004, 45), (81_662, 60)]
QUALITY_FAIR_GAMES: Games = [(159_616, 105), (109_264, 70), (59_004, 45), (100_147, 70)]

RETEST = {
    "baseline.mean_score": "339,290.03",
    "baseline.median_score": "257,270.5",
    "baseline.lower_quartile": "188,045",
    "baseline.sd": "188,407",
    "baseline.mean_moves": "98.66",
    "baseline.clears_per_move": "2.0200",
    "baseline.reveals_per_move": "1.1308",
    "candidate.mean_score": "292,779.56",
    "candidate.median_score": "250,793.5",
    "candidate.lower_quartile": "187,589",
    "candidate.sd": "152,600",
    "candidate.mean_moves": "86.34",
    "candidate.clears_per_move": "1.9515",
    "candidate.reveals_per_move": "1.0749",
    "score.mean": "-46,510.46875",
    "score.median": "-9,264",
    "score.sd": "159,175",
    "score.bootstrap_lower_bound": "-91,924.5796875",
    "score.wins": "9",
    "score.ties": "4",
    "score.losses": "19",
    "score.sign_test_worse": "0.0436",
    "moves.mean": "-12.3125",
    "moves.median": "-2",
    "moves.bootstrap_lower_bound": "-24.34375",
    "moves.wins": "7",
    "moves.ties": "9",
    "moves.losses": "16",
    "candidate.routed": "2,137",
    "candidate.challengers": "12,314",
    "candidate.passing": "103",
    "candidate.overrides": "68",
    "candidate.failed_survival": "3,732",
    "candidate.failed_clears": "7,854",
    "candidate.failed_return": "12,203",
    "candidate.failed_band": "720",
    "candidate.rollout_moves": "2,063,075",
    "candidate.continuation_calls": "1,961,918",
}
# fmt: off
RETEST_FAIR_GAMES: Games = [
    (725_934, 205), (352_061, 100), (140_409, 45), (165_988, 50),
    (143_769, 45), (231_492, 68), (678_843, 190), (121_269, 40),
    (157_760, 50), (503_629, 145), (289_778, 85), (242_983, 75),
    (122_602, 40), (234_275, 68), (191_702, 60), (215_107, 65),
    (638_861, 180), (541_270, 155), (414_605, 120), (231_506, 70),
    (578_740, 161), (177_074, 55), (505_631, 145), (120_279, 40),
    (623_272, 175), (271_558, 80), (592_235, 166), (346_058, 100),
    (399_587, 115), (231_569, 70), (456_075, 130), (211_360, 64),
]
RETEST_VETO_GAMES: Games = [
    (526_591, 150, 114, 1), (214_699, 65, 56, 3), (176_644, 55, 45, 3), (465_734, 135, 128, 3),
    (143_420, 45, 37, 1), (194_094, 60, 47, 2), (232_549, 70, 55, 2), (120_820, 40, 27, 2),
    (290_483, 85, 66, 3), (284_553, 85, 71, 6), (289_778, 85, 70, 0), (250_529, 75, 63, 1),
    (395_863, 115, 94, 4), (289_088, 81, 64, 1), (191_094, 60, 45, 3), (122_011, 40, 31, 2),
    (514_425, 145, 103, 4), (799_183, 225, 166, 4), (120_299, 39, 29, 2), (173_147, 53, 40, 3),
    (396_440, 115, 85, 2), (177_074, 55, 43, 1), (524_179, 150, 95, 1), (120_286, 40, 30, 1),
    (418_881, 120, 82, 2), (229_632, 70, 60, 1), (355_766, 105, 93, 6), (346_058, 100, 82, 0),
    (329_559, 95, 55, 2), (231_569, 70, 49, 0), (251_058, 75, 61, 1), (193_440, 60, 51, 1),
]
# fmt: on

NARROW_BAND = {
    "candidate.mean_score": "285,845",
    "candidate.routed": "2,077",
    "candidate.overrides": "67",
    "score.mean": "-53,445.4",
    "score.bootstrap_lower_bound": "-96,039.5",
}
_NARROW_BAND_CHANGES = {0x03: (209_654, 65), 0x09: (300_796, 90), 0x1F: (211_360, 64)}
NARROW_BAND_GAMES: Games = [
    _NARROW_BAND_CHANGES.get(i, game[:2]) for i, game in enumerate(RETEST_VETO_GAMES)
]
