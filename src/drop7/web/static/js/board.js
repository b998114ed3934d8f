// The discs on the board, the next disc above it, and marks where a disc would land.

import { $, createDisc, html } from "./dom.js";
import { getDiscName, MARK_SYMBOLS } from "./format.js";

export const SIZE = 7;
export const COLUMNS = [...Array(SIZE).keys()];

/** Split a board string into an array of digits for each column, from the bottom up. */
export const toStacks = (board) =>
  COLUMNS.map((column) =>
    COLUMNS.map((height) => board[SIZE * (SIZE - 1 - height) + column]).filter((d) => d !== "0"),
  );

export const fromStacks = (stacks) =>
  COLUMNS.flatMap((row) => stacks.map((stack) => stack[SIZE - 1 - row] ?? "0")).join("");

/** Create a slot: an element that positions its `children` over one cell. */
export const createSlot = (column, row, ...children) =>
  html("div", { class: "slot", "--column": column, "--row": row }, ...children);

const cells = Array.from({ length: SIZE * SIZE }, () => html("i"));
const nextDiscSlot = createSlot(3, 0);
$("cells").append(...cells);
$("lane").append(nextDiscSlot);

/** The slots of the discs on the board: an array for each column, from the bottom up. */
export let slots = COLUMNS.map(() => []);
export let cursorColumn = 3;

export function drawBoard(board) {
  const stacks = toStacks(board);
  slots = stacks.map((stack, column) =>
    stack.map((disc, height) => createSlot(column, SIZE - 1 - height, createDisc(disc))),
  );
  $("discs").replaceChildren(...slots.flat());
  $("board").dataset.board = board;
  stacks.forEach((stack, column) => {
    const label = stack.length ? `from the floor: ${stack.map(getDiscName).join(", ")}` : "empty";
    $("columns").children[column].ariaLabel = `Column ${column + 1}, ${label}`;
  });
}

export function drawNextDisc(disc) {
  nextDiscSlot.replaceChildren(disc ? createDisc(disc) : "");
}

/** Move the next disc above `column`, and highlight that column if `highlight` is true. */
export function moveCursor(column, highlight = true) {
  cursorColumn = column;
  nextDiscSlot.style.setProperty("--column", column);
  cells.forEach((cell, index) =>
    cell.classList.toggle("highlighted", highlight && index % SIZE === column),
  );
}

/** Outline `disc` on top of some columns. `marks` is an array of [column, mark] pairs. */
export function drawMarks(disc, marks = []) {
  const outlines = marks.map(([column, mark]) => {
    const badge = html("span", { class: "badge" }, MARK_SYMBOLS[mark]);
    const outline = createSlot(column, SIZE - 1 - slots[column].length, createDisc(disc), badge);
    outline.dataset.mark = mark;
    return outline;
  });
  $("marks").replaceChildren(...outlines);
}

/** Ring the disc at `row` and `column`, which makes the position illegal. */
export function markInvalidDisc(row, column) {
  slots[column][SIZE - 1 - row]?.classList.add("invalid");
}
