// A decision in full: the columns ranked by value, and the policy's table of details.

import { createMeters, createValueLabel } from "./action-values.js";
import { COLUMNS } from "./board.js";
import { $, html } from "./dom.js";
import { formatCompact, formatNumber, formatSigned, getDigitCount } from "./format.js";

function createRankingItems(decision) {
  const { column: bestColumn, values } = decision;
  if (!values) return [];
  const meters = createMeters(values);
  const digitCount = getDigitCount(Math.max(...values.map(Math.abs)));
  return COLUMNS.filter((column) => values[column] !== null)
    .sort((a, b) => (b === bestColumn) - (a === bestColumn) || values[b] - values[a])
    .map((column) => {
      const isBest = column === bestColumn;
      const difference = values[column] - values[bestColumn];
      return html(
        "li",
        { class: isBest && "chosen" },
        html("span", {}, `Column ${column + 1}${isBest ? " ★" : ""}`),
        meters[column],
        createValueLabel(decision, column, formatNumber(values[column], digitCount)),
        html("span", {}, isBest ? "" : formatSigned(difference, digitCount)),
      );
    });
}

/** Format a detail of one column. An array of samples is shown as its range. */
function formatCell(value) {
  if (Array.isArray(value) && value.every(Number.isFinite)) {
    return `${formatCompact(Math.min(...value))} to ${formatCompact(Math.max(...value))}`;
  }
  return typeof value === "number" ? formatCompact(value) : String(value ?? "");
}

function createDetailRows({ column: bestColumn, details }) {
  const series = Object.values(details);
  if (!series.length) return [];
  const headings = ["Column", ...Object.keys(details)].map((text) => html("th", {}, text));
  const createRow = (column) =>
    html(
      "tr",
      { class: column === bestColumn && "chosen" },
      html("th", { scope: "row" }, column + 1),
      ...series.map((cells) => html("td", {}, formatCell(cells[column]))),
    );
  return [html("tr", {}, ...headings), ...COLUMNS.map(createRow)];
}

export function drawAnalysis(decision) {
  $("ranking").replaceChildren(...(decision ? createRankingItems(decision) : []));
  $("details").replaceChildren(...(decision ? createDetailRows(decision) : []));
}
