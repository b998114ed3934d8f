"""Statistics as functions of arrays. The unit is a whole game, and games are the last axis."""
