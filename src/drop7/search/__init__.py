"""Search algorithms, generic over the evaluator and the rules."""
