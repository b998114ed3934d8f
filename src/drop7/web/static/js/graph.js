// A line chart of the position's value over a game, with a marker on each marked move.

import { $, svg } from "./dom.js";
import { formatCompact } from "./format.js";

const MARKER_PATHS = {
  inaccuracy: "M-3.5 0a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0",
  mistake: "M0-5.5L5.5 0L0 5.5L-5.5 0z",
  blunder: "M-6.5-5H6.5L0 6.5z",
};

export const createMarker = (mark, attributes = {}) =>
  svg("path", { class: "marker", d: MARKER_PATHS[mark], "data-mark": mark, ...attributes });

/** Return round tick values from 0 to `maximum`, with at most `maxIntervals` intervals. */
function computeTicks(maximum, maxIntervals) {
  const power = 10 ** Math.max(Math.floor(Math.log10(maximum / maxIntervals)), 0);
  const step = [1, 2, 5, 10].map((n) => n * power).find((n) => maximum / n <= maxIntervals);
  return Array.from({ length: Math.floor(maximum / step) + 1 }, (_, index) => index * step);
}

export class Graph {
  #node = $("graph");
  #cursor = svg("line", { class: "cursor" });
  #review = null;
  #moveIndex = 0;
  #toX = () => 0;

  /** `onSelect(moveIndex)` is called when the pointer presses or drags. */
  constructor(onSelect) {
    new ResizeObserver(() => this.#review && this.drawReview(this.#review)).observe(this.#node);
    this.#node.onpointerdown = this.#node.onpointermove = (event) => {
      if (!event.buttons) return;
      const x = event.clientX - this.#node.getBoundingClientRect().left;
      onSelect(Math.round((x - this.#toX(0)) / (this.#toX(1) - this.#toX(0))));
    };
  }

  drawReview(review) {
    this.#review = review;
    const { width, height } = this.#node.getBoundingClientRect();
    const values = [...review.moves.map((move) => move.values[move.best]), review.left];
    const [lastIndex, maxValue] = [values.length - 1, values.reduce((a, b) => Math.max(a, b), 1)];
    const fontSize = parseFloat(getComputedStyle(this.#node).fontSize);
    const valueTicks = computeTicks(maxValue, 5);
    const labelLength = Math.max(...valueTicks.map((value) => formatCompact(value).length));
    const left = 8 + 0.66 * fontSize * labelLength;
    const [right, top, bottom] = [width - 6, 8, height - 1.6 * fontSize];
    const toX = (this.#toX = (index) => left + ((right - left) * index) / lastIndex);
    const toY = (value) => bottom - ((bottom - top) * value) / maxValue;
    const linePath = `M${values.map((value, index) => `${toX(index)} ${toY(value)}`).join("L")}`;
    const markerScale = lastIndex > width / 3 ? 0.8 : 1;

    this.#cursor.setAttribute("y2", bottom);
    this.#node.replaceChildren(
      ...valueTicks.flatMap((value) => [
        svg("line", { class: "gridline", x1: toX(0), x2: right, y1: toY(value), y2: toY(value) }),
        svg("text", { x: left - 6, y: toY(value) + 4, "text-anchor": "end" }, formatCompact(value)),
      ]),
      ...computeTicks(lastIndex, Math.max(2, Math.min(6, width / fontSize / 4)))
        .slice(1)
        .map((n) => svg("text", { x: toX(n - 1), y: height - 2, "text-anchor": "middle" }, n)),
      svg("path", { class: "area", d: `${linePath}V${bottom}H${toX(0)}z` }),
      svg("path", { class: "value", d: linePath }),
      this.#cursor,
      ...review.moves.flatMap(({ mark }, index) => {
        const transform = `translate(${toX(index)} ${toY(values[index])}) scale(${markerScale})`;
        return mark ? createMarker(mark, { transform }) : [];
      }),
    );
    this.setCursor(this.#moveIndex);
  }

  setCursor(moveIndex) {
    this.#moveIndex = moveIndex;
    for (const name of ["x1", "x2"]) this.#cursor.setAttribute(name, this.#toX(moveIndex));
  }
}
