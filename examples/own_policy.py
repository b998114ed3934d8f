"""Drop a disc where it clears at once, or else in the lowest column: drop7 run own_policy.py"""


def decide(position, reward=3.0):
    def score_column(column):
        height = position.heights[column] + 1
        return reward * (height == position.disc) - height

    return max(position.legal_columns, key=score_column)
