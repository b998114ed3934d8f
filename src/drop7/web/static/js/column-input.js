// Column selection by click, tap, horizontal swipe or keyboard activation of a column's button.

import { COLUMNS, cursorColumn, moveCursor, SIZE } from "./board.js";
import { $, html } from "./dom.js";

const MIN_SWIPE_PIXELS = 8;

function getCellAt({ clientX, clientY }) {
  const { left, top, width } = $("board").getBoundingClientRect();
  const [column, row] = [clientX - left, clientY - top].map((x) => Math.floor((x / width) * SIZE));
  return { column: Math.max(0, Math.min(SIZE - 1, column)), row };
}

/** Call `onSelect(column, row)` on each selection. `row` is undefined for the keyboard. */
export function addColumnListener(onSelect) {
  const container = $("columns");
  let downEvent = null;
  let isSwipe = false;

  for (const column of COLUMNS) {
    const onclick = (event) => {
      if (!event.detail) onSelect(column);
      else if (!isSwipe) onSelect(column, getCellAt(event).row);
    };
    const onfocus = (event) => event.target.matches(":focus-visible") && moveCursor(column);
    container.append(html("button", { onclick, onfocus }));
  }
  // A click must not focus the button, or the next key press would show its focus ring.
  container.onmousedown = (event) => event.preventDefault();
  container.onpointermove = (event) => moveCursor(getCellAt(event).column);
  container.onpointerleave = () => moveCursor(cursorColumn, false);
  container.onpointerdown = (event) => {
    downEvent = event;
    moveCursor(getCellAt(event).column);
  };
  // By default, Chromium treats a fast swipe as a fling and suppresses the next tap.
  container.ontouchmove = (event) => {
    const { clientX, clientY } = event.touches[0];
    const isHorizontal =
      Math.abs(clientX - downEvent.clientX) > Math.abs(clientY - downEvent.clientY);
    if (isHorizontal && event.cancelable && event.touches.length === 1) event.preventDefault();
  };
  // A touch that scrolls the page fires pointercancel instead of pointerup.
  container.onpointerup = (event) => {
    const { column, row } = getCellAt(event);
    const distance = Math.abs(event.clientX - downEvent.clientX);
    isSwipe = event.pointerType === "touch" && distance >= MIN_SWIPE_PIXELS;
    if (isSwipe) onSelect(column, row);
  };
}
