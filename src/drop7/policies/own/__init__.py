"""Users' own policies and evaluators."""
