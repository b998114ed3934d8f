"""The rules, the fair leaf and the fair search in plain, slow Python, as an independent check.

A board is a list of seven rows, top first.
"""

import json
import math
import random
from functools import reduce
from itertools import groupby
from operator import add
from pathlib import Path

CELLS = [(r, c) for r in range(7) for c in range(7)]
ALPHA, BETA = 0x9E3779B9, 0x85EBCA6B


def load_cases(name):
    """Expected outputs, computed by another implementation."""
    lines = (Path(__file__).parent / "data" / "core" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def to_grid(digits):
    return [[int(digit) for digit in digits[i : i + 7]] for i in range(0, 49, 7)]


def to_digits(board):
    return "".join(str(code) for row in board for code in row)


def mirror_board(board):
    return [row[::-1] for row in board]


def get_heights(board):
    return [sum(row[column] > 0 for row in board) for column in range(7)]


def find_run(board, row, column):
    start_index = last_index = column
    while start_index > 0 and board[row][start_index - 1]:
        start_index -= 1
    while last_index < 6 and board[row][last_index + 1]:
        last_index += 1
    return range(start_index, last_index + 1)


def get_neighbours(row, column):
    return [
        cell
        for cell in [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
        if cell in CELLS
    ]


def find_matches(board):
    heights = get_heights(board)
    return [
        (row, column)
        for row, column in CELLS
        if 1 <= board[row][column] <= 7
        and board[row][column] in (heights[column], len(find_run(board, row, column)))
    ]


def apply_gravity(board):
    for column in range(7):
        discs = [row[column] for row in board if row[column]]
        for row, code in zip(board, [0] * (7 - len(discs)) + discs, strict=True):
            row[column] = code


def apply_move(board, disc, moves_to_rise, column, bonus, reveal):
    """The board, moves to the rise, points, waves and death. `reveal(j)` numbers the j-th gray."""
    board, waves = [row[:] for row in board], []
    board[6 - get_heights(board)[column]][column] = disc

    def run_cascade():
        points = 0
        while matched_cells := find_matches(board):
            reveal_count = 0
            for row, column in CELLS:
                hits = sum(cell in matched_cells for cell in get_neighbours(row, column))
                if board[row][column] >= 8 and hits:
                    if board[row][column] + hits >= 10:
                        board[row][column] = reveal(sum(count for _, count in waves) + reveal_count)
                        reveal_count += 1
                    else:
                        board[row][column] = 9
            for row, column in matched_cells:
                board[row][column] = 0
            apply_gravity(board)
            waves.append((len(matched_cells), reveal_count))
            points += len(matched_cells) * math.floor(7 * len(waves) ** 2.5)
        return points + 70_000 * (not any(get_heights(board)))

    points = run_cascade()
    if moves_to_rise > 1:
        return board, moves_to_rise - 1, points, waves, all(board[0])
    if any(board[0]):
        return board, 0, points, waves, True
    board[:] = [*board[1:], [8] * 7]
    points += bonus + run_cascade()
    return board, 5, points, waves, all(board[0])


def play_scripted_game(discs, rows, choose_column, level_length, bonus, is_last_rise_paid=False):
    """Yield the column, board, clock, level, score and loss after each move of a scripted game.

    A disc is stored as [number, remaining hits]. In `discs`, -n is a gray that hides n.
    Unlike the kernels, this moves each hidden number with its disc.
    """
    stacks = [[[number, 2]] for number in rows[0]]  # each column, from the floor up
    level, moves_to_rise, score = 1, level_length(1), 0

    def get_board():
        def get_code(row, column):
            number, hits = stacks[column][6 - row] if 6 - row < len(stacks[column]) else (0, 0)
            return 10 - hits if hits else number

        return [
            [get_code(row_index, column_index) for column_index in range(7)]
            for row_index in range(7)
        ]

    def run_cascade(wave):
        points = 0
        while matched_cells := find_matches(board := get_board()):
            wave += 1
            points += len(matched_cells) * math.floor(7 * wave**2.5)
            for row, column in (cell for match in matched_cells for cell in get_neighbours(*match)):
                if board[row][column] >= 8:
                    stacks[column][6 - row][1] = max(0, stacks[column][6 - row][1] - 1)
            for row, column in matched_cells:  # from the top down, so the indices below stay valid
                del stacks[column][6 - row]
        return wave, points + 70_000 * (not any(stacks))

    for disc in discs:
        column = choose_column(get_board())
        stacks[column].append([abs(disc), 2 * (disc < 0)])
        wave, points = run_cascade(0)
        score, moves_to_rise = score + points, moves_to_rise - 1
        if moves_to_rise == 0 and max(map(len, stacks)) == 7:
            score += bonus * is_last_rise_paid
        elif moves_to_rise == 0:
            for stack, number in zip(stacks, rows[level], strict=True):
                stack.insert(0, [number, 2])
            level += 1
            score, moves_to_rise = score + bonus + run_cascade(wave)[1], level_length(level)
        is_lost = moves_to_rise == 0 or min(map(len, stacks)) == 7
        yield column, to_digits(get_board()), moves_to_rise, level, score, is_lost
        if is_lost:
            return


def generate_positions(count, seed):
    """Settled positions of every height, many of them far from what play reaches."""
    rng = random.Random(seed)
    while count:
        codes = rng.choice([range(1, 10), [1, 2, 2, 2, 8], [1, 1, 7, 6, 9], [8, 9, 9, 3, 4, 5, 7]])
        top = rng.randint(1, 7)
        column_height = [rng.randint(rng.choice([0, top - 1]), top) for _ in range(7)]
        board = [
            [rng.choice(codes) * (7 - row <= column_height[column]) for column in range(7)]
            for row in range(7)
        ]
        while matched_cells := find_matches(board):
            for row, column in matched_cells:
                board[row][column] = rng.choice([*codes, 8])
        if not all(board[0]):
            count -= 1
            yield to_digits(board), rng.randint(1, 7), rng.randint(1, 5)


def hash_uint32(x):
    x %= 2**32
    x = (x ^ x >> 16) * 0x7FEB352D % 2**32
    x = (x ^ x >> 15) * 0x846CA68B % 2**32
    return x ^ x >> 16


def generate_mulberry32(state, j):
    counter = (state + j * 0x6D2B79F5) % 2**32
    first_hash = (counter ^ counter >> 15) * (counter | 1) % 2**32
    second_hash = (
        first_hash ^ (first_hash + (first_hash ^ first_hash >> 7) * (first_hash | 61)) % 2**32
    )
    return second_hash ^ second_hash >> 14


def get_seeded_disc(seed, move_index):
    return 1 + 7 * hash_uint32(seed ^ (move_index + 1) * ALPHA ^ 0x4E455854) // 2**32


def make_seeded_reveals(seed, move_index):
    return lambda j: (
        1
        + 7
        * generate_mulberry32(hash_uint32(seed ^ (move_index + 1) * BETA ^ 0x5245564C), j + 1)
        // 2**32
    )


def sum_in_order(terms):
    return reduce(add, terms, 0.0)


def compute_readiness(missing_count):
    return 2.0 ** (1 - missing_count) if missing_count >= 1 else 0.0


def combine_probabilities(a, b):
    return 1 - (1 - a) * (1 - b)


def compute_row_growth(board, row, column):
    number, elevation, run, heights = (
        board[row][column],
        7 - row,
        find_run(board, row, column),
        [0, *get_heights(board), 0],
    )
    costs = [
        sum(
            max(0, elevation - column_height)
            for column_height in heights[start_index + 1 : start_index + number + 1]
        )
        for start_index in range(8 - number)
        if start_index <= run[0]
        and run[-1] < start_index + number
        and heights[start_index] < elevation
        and heights[start_index + number + 1] < elevation
    ]
    return compute_readiness(min(costs)) if costs and number > len(run) else 0.0


def compute_evaluation_terms(board, disc, moves_to_rise):
    heights = get_heights(board)
    numbers = [(row, column) for row, column in CELLS if 1 <= board[row][column] <= 7]
    low_discs = [(row, column) for row, column in numbers if board[row][column] <= 2]
    by_row = {(row, column): compute_row_growth(board, row, column) for row, column in numbers}
    by_column = {
        (row, column): compute_readiness(board[row][column] - heights[column])
        for row, column in numbers
    }
    growth = {cell: combine_probabilities(by_row[cell], by_column[cell]) for cell in numbers}

    def release_along(cell, line):
        x = len(line) - board[cell[0]][cell[1]]
        other_growths = sorted(
            (
                growth[other_cell]
                for other_cell in line
                if other_cell in growth and other_cell != cell
            ),
            reverse=True,
        )
        return other_growths[x - 1] * compute_readiness(x) if 0 < x <= len(other_growths) else 0.0

    release, readiness_by_cell, row_ready, column_ready = {}, {}, {}, {}
    for cell in numbers:
        row, column = cell
        from_row = release_along(cell, [(row, x) for x in find_run(board, row, column)])
        from_column = release_along(cell, [(y, column) for y in range(7 - heights[column], 7)])
        release[cell] = combine_probabilities(from_row, from_column)
        readiness_by_cell[cell] = combine_probabilities(growth[cell], release[cell])
        row_ready[cell] = combine_probabilities(by_row[cell], from_row)
        column_ready[cell] = combine_probabilities(by_column[cell], from_column)

    def sum_pressures(code):
        return [
            sorted(
                [
                    *(
                        readiness_by_cell.get(other_cell, 0.0)
                        for other_cell in get_neighbours(row, column)
                    ),
                    0.0,
                    0.0,
                ],
                reverse=True,
            )[:4]
            for row, column in CELLS
            if board[row][column] == code
        ]

    def score_strings(lines, readiness):
        for line in lines:
            for code, group in groupby(line, lambda cell: board[cell[0]][cell[1]]):
                if code == 2 and len(string := list(group)) >= 3:
                    yield (len(string) - 2) ** 2 * (1 - max(map(readiness.get, string)))

    ones = [(row, column) for row, column in low_discs if board[row][column] == 1]
    rows, columns = (
        [CELLS[i : i + 7] for i in range(0, 49, 7)],
        [CELLS[column::7] for column in range(7)],
    )
    return [
        board[0].count(0),
        sum((7 - row) ** 2 for row, column in CELLS if board[row][column]),
        len(sum_pressures(8)),
        len(sum_pressures(9)),
        len(numbers),
        sum(7 - row >= 5 for row, _ in low_discs),
        sum_in_order(growth.values()),
        sum_in_order(release.values()),
        sum_in_order(1 - (1 - a) * (1 - b) * (1 - c) * (1 - d) for a, b, c, d in sum_pressures(9)),
        sum_in_order(0.35 * a + 0.65 * b for a, b, _, _ in sum_pressures(8)),
        sum_in_order(
            1 - max(readiness[row, column], readiness[neighbour])
            for row, column in ones
            for neighbour, readiness in (
                ((row, column + 1), column_ready),
                ((row + 1, column), row_ready),
            )
            if neighbour in ones
        ),
        sum_in_order([*score_strings(rows, column_ready), *score_strings(columns, row_ready)]),
        sum_in_order(
            1 - readiness_by_cell[row, column]
            for row, column in low_discs
            if min(heights[column], len(find_run(board, row, column))) > board[row][column]
        ),
        sum_in_order(
            (7 - row) ** 2
            * (1.65 if column in (0, 6) else 1)
            * (0.72 if board[row][column] == 9 else 1)
            for row, column in CELLS
            if board[row][column] >= 8
        ),
        sum(max(0, 5 - row) ** 2 for row, _ in low_discs),
        max(0, max(heights) - 4) ** 2,
        sum_in_order(column_height**3 / moves_to_rise for column_height in heights),
        heights.count(disc - 1),
    ]


WEIGHTS = [180, -20, -620, -220, -18, -90, 1600, 700, 100]
WEIGHTS += [40, -550, -750, -120, -95, -85, -1250, -35, 220]


def evaluate_fair(board, disc, moves_to_rise):
    terms = compute_evaluation_terms(board, disc, moves_to_rise)
    return sum_in_order(weight * term for weight, term in zip(WEIGHTS, terms, strict=True))


def sample_stratified(seed, event, sample_index, sample_count):
    y = hash_uint32(seed ^ (event + 1) * BETA)
    return 1 + math.floor(
        7
        * (
            (
                (sample_index + y) % sample_count
                + hash_uint32(y ^ (sample_index + 1) * ALPHA) / 2**32
            )
            / sample_count
        )
    )


def compute_fair_values(board, disc, moves_to_rise, depth, sample_count, death=-1e6, bonus=17_000):
    """The value of each column, or None if it is full."""
    if mirror_board(board) < board:
        return compute_fair_values(
            mirror_board(board), disc, moves_to_rise, depth, sample_count, death, bonus
        )[::-1]
    hash_inputs = [*(int(code) + 1 for code in to_digits(board)), disc]
    state_hash = (
        reduce(lambda x, y: (x ^ y) * 0x01000193 % 2**32, hash_inputs, 0x811C9DC5) ^ moves_to_rise
    )
    seed = hash_uint32(state_hash ^ 0xD7075EED ^ (depth + 1) * BETA)

    def sample_value(column, sample_index):
        def reveal_number(j):
            return sample_stratified(seed ^ 0x5245564C, j, sample_index, sample_count)

        next_board, next_moves_to_rise, points, _, is_terminal = apply_move(
            board, disc, moves_to_rise, column, bonus, reveal_number
        )
        sampled_disc = sample_stratified(seed ^ 0x44495343, 0, sample_index, sample_count)
        if is_terminal:
            return points + death
        if depth == 1:
            return points + evaluate_fair(
                min(next_board, mirror_board(next_board)), sampled_disc, next_moves_to_rise
            )
        values = compute_fair_values(
            next_board, sampled_disc, next_moves_to_rise, depth - 1, sample_count, death, bonus
        )
        return points + max(value for value in values if value is not None)

    return [
        None
        if board[0][column_index]
        else sum_in_order(sample_value(column_index, k) for k in range(sample_count)) / sample_count
        for column_index in range(7)
    ]
