// The row under the board: each column's number, and its action value if there is one.

import { COLUMNS } from "./board.js";
import { $, html } from "./dom.js";
import { formatCompact } from "./format.js";

/** Create a bar for each of `values`, scaled so that the maximum fills it. */
export function createMeters(values) {
  const legalValues = values.filter((value) => value !== null);
  const [minimum, maximum] = [Math.min(...legalValues), Math.max(...legalValues)];
  // Without a minimum range, negligible differences would span the whole bar.
  const range = Math.max(maximum - minimum, Math.abs(maximum) / 20) || 1;
  return values.map((value) =>
    html("div", { class: "meter", "--fraction": 1 - (0.92 * (maximum - value)) / range }),
  );
}

/** Create the element for the value `text` of `column`, marked if the search pruned that column. */
export function createValueLabel({ pruned }, column, text) {
  if (!pruned?.includes(column)) return html("b", {}, text);
  return html("b", { title: "Pruned before the full search depth" }, `≈${text}`);
}

/** Draw the values of `decision`, or only the column numbers if it is null. */
export function drawValues(decision) {
  const values = decision?.values ?? COLUMNS.map(() => null);
  const meters = createMeters(values);
  const cells = values.map((value, column) => {
    const isChosen = column === decision?.column;
    const label = html("span", {}, `${isChosen ? "★ " : ""}${column + 1}`);
    const content =
      value === null
        ? []
        : [createValueLabel(decision, column, formatCompact(value)), meters[column]];
    return html("div", { class: isChosen && "chosen" }, label, ...content);
  });
  $("values").replaceChildren(...cells);
}
