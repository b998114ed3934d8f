// The radio groups of the board editor: the brush, the next disc and the moves to the rise.

import { $, createDisc, html } from "./dom.js";
import { getDiscName } from "./format.js";

export const ERASER = 0;
const DISC_NUMBERS = [1, 2, 3, 4, 5, 6, 7];

const createPlainDisc = (text) => html("span", { class: "disc" }, text);

function populateRadioGroup(id, values, createIcon, getLabel, onSelect) {
  const createOption = (value) => {
    const onchange = () => onSelect?.(value);
    const attributes = { type: "radio", name: id, value, "aria-label": getLabel(value), onchange };
    return html("label", { title: getLabel(value) }, html("input", attributes), createIcon(value));
  };
  $(id).append(...values.map(createOption));
}

function checkRadio(id, value) {
  $(id).querySelector(`[value="${value}"]`).checked = true;
}

/** Create the groups. `onEdit(changes)` receives the changed fields of the position. */
export function createPickers(onEdit) {
  populateRadioGroup(
    "brush",
    [...DISC_NUMBERS, 8, 9, ERASER],
    (disc) => (disc === ERASER ? createPlainDisc("×") : createDisc(disc)),
    (disc) => (disc === ERASER ? "Remove discs" : `Place a ${getDiscName(disc)}`),
  );
  populateRadioGroup("next-disc", DISC_NUMBERS, createDisc, String, (disc) => onEdit({ disc }));
  populateRadioGroup("rise-in", DISC_NUMBERS.slice(0, 5), createPlainDisc, String, (moveCount) =>
    onEdit({ moves_to_rise: moveCount }),
  );
  checkRadio("brush", 8);
}

export const getBrush = () => Number($("brush").querySelector(":checked").value);

export function drawPickers(position) {
  checkRadio("next-disc", position.disc);
  checkRadio("rise-in", position.moves_to_rise);
}
