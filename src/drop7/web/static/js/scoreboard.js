// The score, the level and the number of moves to the next rise.

import { $ } from "./dom.js";
import { formatCount, formatNumber } from "./format.js";

export function drawScore(score) {
  $("score").textContent = formatNumber(score);
}

export function drawScoreboard({ score = 0, caption = "", moves_to_rise: movesToRise }) {
  drawScore(score);
  $("progress").textContent = caption;
  $("rise").textContent = movesToRise
    ? `Rise in ${formatCount(movesToRise, "drop")}`
    : "Rise blocked";
  $("rise").parentElement.hidden = movesToRise === null;
  $("rise").parentElement.classList.toggle("due", movesToRise <= 1);
  [...$("pips").children].forEach((pip, index) =>
    pip.classList.toggle("remaining", index < movesToRise),
  );
}
