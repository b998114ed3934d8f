// The text of a review: the game's totals, the list of moves, and the selected move's annotation.
// Values are in the unit that the review names.

import { $, createDisc, html, svg } from "./dom.js";
import {
  capitalize,
  END_MESSAGES,
  formatCount,
  formatNumber,
  formatSigned,
  getDigitCount,
  MARK_SYMBOLS,
} from "./format.js";
import { createMarker } from "./graph.js";

const PLURALS = { inaccuracy: "inaccuracies", mistake: "mistakes", blunder: "blunders" };

const formatValue = (review, value) => formatNumber(value, getDigitCount(review.expected));
const formatChange = (review, value) => formatSigned(value, getDigitCount(review.expected));
const formatAmount = (review, value) => `${formatValue(review, value)} ${review.unit_name}`;
const roundsToZero = (review, value) => !/[1-9]/.test(formatValue(review, value));

/** Return the mark of `move`: the review's own, or "best" if it cost nothing, or "played". */
export const getMark = (review, move) =>
  move.mark ?? (roundsToZero(review, move.cost) ? "best" : "played");

/** Draw the totals of `review`. A click on the count of a mark calls `onMarkClick(mark)`. */
export function drawSummary(review, onMarkClick) {
  const createCountButton = ([mark, plural]) => {
    const moveCount = review.moves.filter((move) => move.mark === mark).length;
    const icon = svg("svg", { viewBox: "-7 -7 14 14" }, createMarker(mark));
    return html(
      "button",
      { disabled: !moveCount, title: `Next ${mark}`, onclick: () => onMarkClick(mark) },
      html("span", {}, icon, formatCount(moveCount, mark, plural)),
      html("small", {}, `cost ≥ ${formatValue(review, review.thresholds[mark])}`),
    );
  };
  $("mark-counts").replaceChildren(...Object.entries(PLURALS).map(createCountButton));
  $("graph-title").textContent = capitalize(review.unit);
  $("graph").ariaLabel = `${capitalize(review.unit)}, over the game`;

  const { expected, cost, luck, left } = review;
  const rows = [
    ["The champion would expect", formatValue(review, expected)],
    ["Cost: lost by the columns chosen", formatChange(review, -cost)],
    ["Luck: discs dealt and opened", formatChange(review, luck)],
    ...(left ? [["Still to come", formatChange(review, -left)]] : []),
    [`${capitalize(review.unit_name)} in this game`, formatNumber(expected - cost + luck - left)],
  ];
  $("totals").replaceChildren(
    ...rows.map(([label, value]) => html("div", {}, html("dt", {}, label), html("dd", {}, value))),
  );
}

export function drawMoves(review, onSelect) {
  const createRow = (move, index) => {
    const mark = getMark(review, move);
    const badge = move.mark && html("span", { class: "badge" }, MARK_SYMBOLS[mark]);
    const description = `Move, disc, column, cost and luck: ${mark}`;
    const costText = mark === "best" ? "★" : formatValue(review, move.cost);
    const onclick = () => onSelect(index);
    return html(
      "button",
      {
        class: "move-row",
        "data-mark": mark,
        "aria-description": description,
        tabindex: -1,
        onclick,
      },
      html("span", {}, index + 1),
      html("span", { class: "drop" }, createDisc(move.disc), `in ${move.column + 1}`, badge),
      html("span", { class: mark !== "played" && "marked" }, costText),
      html("span", {}, formatChange(review, move.luck)),
    );
  };
  const fragment = new DocumentFragment();
  review.moves.forEach((move, index) => fragment.append(html("li", {}, createRow(move, index))));
  $("moves").replaceChildren(fragment);
}

/** Highlight move `index`. Past the last move, scroll to that one without highlighting it. */
function highlightRow(index) {
  const list = $("moves");
  const previousRow = list.querySelector('[tabindex="0"]');
  const row = (list.children[index] ?? list.lastChild).firstChild;
  if (previousRow) Object.assign(previousRow, { ariaCurrent: null, tabIndex: -1 });
  Object.assign(row, { ariaCurrent: list.children[index] ? "true" : null, tabIndex: 0 });
  if (list.contains(document.activeElement)) row.focus({ preventScroll: true });
  // scrollIntoView would also scroll the page, which on a phone hides the board.
  const top = row.offsetTop - list.scrollTop;
  if (top < 0 || top > list.clientHeight - row.offsetHeight) {
    list.scrollTop = row.offsetTop - list.clientHeight / 2;
  }
}

function drawAnnotation(mark, title, lines) {
  $("annotation").dataset.mark = mark;
  $("annotation-mark").textContent = MARK_SYMBOLS[mark];
  $("annotation-title").textContent = title;
  $("annotation-text").textContent = lines.join("\n");
}

const describeCost = (review, move, cost) =>
  roundsToZero(review, cost)
    ? "The champion finds nothing better."
    : `Column ${move.best + 1} was better, by ${formatAmount(review, cost)}.`;

export function drawMoveAnnotation(review, index) {
  const move = review.moves[index];
  const mark = getMark(review, move);
  const label = capitalize({ best: "best move", played: "good move" }[mark] ?? mark);
  const luckAmount = formatAmount(review, Math.abs(move.luck));
  drawAnnotation(mark, `${label}: ${move.disc} in column ${move.column + 1}`, [
    describeCost(review, move, move.cost),
    roundsToZero(review, move.luck)
      ? "Luck then changed nothing."
      : `Luck then ${move.luck < 0 ? "took" : "gave"} ${luckAmount}.`,
    "Pick any column to try it.",
  ]);
  highlightRow(index);
}

/** Describe a drop in `column` instead of `move`, which led to the game view `view`. */
export function drawTrialAnnotation(review, move, column, view) {
  const cost = move.values[move.best] - move.values[column];
  const threshold = Object.entries(review.thresholds).findLast(([, minimum]) => cost >= minimum);
  const mark = getMark(review, { cost, mark: threshold?.[0] });
  const label = column === move.column ? "Played" : "Tried";
  drawAnnotation(mark, `${label}: ${move.disc} in column ${column + 1}`, [
    describeCost(review, move, cost),
    END_MESSAGES[view.end] ?? `It scores ${formatCount(view.score - move.score, "point")}.`,
  ]);
}

/** Describe the position after the last move. `championResult` may be null. */
export function drawFinalAnnotation(review, view, championResult) {
  const formatResult = ({ score, moves }) =>
    `${formatCount(score, "point")} in ${formatCount(moves, "move")}.`;
  drawAnnotation("played", view.end ? "Game over" : "Current position", [
    END_MESSAGES[view.end] ?? "The game is still in progress.",
    formatResult(view),
    ...(championResult ? [`Champion: ${formatResult(championResult)}`] : []),
  ]);
  highlightRow(review.moves.length);
}
