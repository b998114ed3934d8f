"""Looking back at a game: its mistakes and its luck."""
