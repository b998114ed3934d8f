// Animate a move from the steps that the server reports: the drop, each wave, the rise.

import { createSlot, SIZE, slots, toStacks } from "./board.js";
import { $, createDisc, html, setDisc } from "./dom.js";
import { formatNumber } from "./format.js";
import { drawScore } from "./scoreboard.js";
import { playDropSound, playRiseSound, playWaveSound } from "./sound.js";
import { sleep } from "./tasks.js";

const FALL_EASING = "cubic-bezier(0.45, 0, 0.9, 0.6)";
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** The animation of one move. `speed` may change while it plays, and `signal` aborts it. */
export class MoveAnimation {
  #handlersByKind = {
    drop: this.#animateDrop,
    wave: this.#animateWave,
    rise: this.#animateRise,
    clear: this.#animateBoardClear,
  };

  constructor(speed, signal) {
    Object.assign(this, { speed, signal });
  }

  /** Play `steps` in order, adding their points to `score`, the score before the move. */
  async playSteps(steps, score) {
    for (const step of steps) {
      await this.#handlersByKind[step.kind].call(this, step);
      drawScore((score += step.points));
    }
    if (!$("banner").hidden) await this.#sleep(250);
  }

  async #animateDrop({ column, board }) {
    slots[column].push(this.#addDisc(column, -1, toStacks(board)[column].at(-1)));
    await this.#sleep(this.#applyGravity());
    playDropSound();
  }

  async #animateWave({ chain, cleared, points, board }) {
    const clearedSlots = cleared.map((cell) => {
      const [column, row] = [cell % SIZE, Math.floor(cell / SIZE)];
      return { column, row, node: slots[column][SIZE - 1 - row] };
    });
    for (const { node } of clearedSlots) node.classList.add("clearing");
    await this.#sleep(reducedMotion.matches ? 380 : 170);

    playWaveSound(chain);
    if (chain > 1) this.#showBanner(`Chain ×${chain}`, points);
    for (const { column, row, node } of clearedSlots) {
      slots[column].splice(slots[column].indexOf(node), 1);
      this.#removeDisc(node, column, row, points / clearedSlots.length);
    }
    this.#updateGrays(board);
    await this.#sleep(230);
    await this.#sleep(this.#applyGravity());
  }

  async #animateRise({ board, points }) {
    await this.#sleep(120);
    playRiseSound();
    this.#showBanner("Level up", points);
    toStacks(board).forEach((stack, column) => {
      slots[column].unshift(this.#addDisc(column, SIZE, stack[0]));
    });
    await this.#sleep(this.#applyGravity(380, "ease-in-out") + 120);
  }

  async #animateBoardClear({ points }) {
    this.#showBanner("Board cleared", points);
    await this.#sleep(900);
  }

  #addDisc(column, row, disc) {
    return $("discs").appendChild(createSlot(column, row, createDisc(disc)));
  }

  /** Crack and reveal the grays, by comparing each column's remaining discs with `board`. */
  #updateGrays(board) {
    toStacks(board).forEach((stack, column) =>
      stack.forEach((disc, height) => {
        const node = slots[column][height].firstChild;
        if (node.dataset.disc === disc) return;
        setDisc(node, disc);
        const keyframes = disc < 8 ? { scale: [0.3, 1.15, 1] } : { rotate: ["-25deg", "0deg"] };
        this.#animateNode(node, keyframes, 240);
      }),
    );
  }

  /** Move each disc to the row of its index in `slots`. Returns the longest duration in ms. */
  #applyGravity(fixedDurationMs = 0, easing = FALL_EASING) {
    let maxDurationMs = 0;
    slots.forEach((stack, column) =>
      stack.forEach((node, height) => {
        const [fromRow, toRow] = [Number(node.style.getPropertyValue("--row")), SIZE - 1 - height];
        if (fromRow === toRow) return;
        const durationMs = fixedDurationMs || 60 + 65 * Math.sqrt(toRow - fromRow);
        const translate = [fromRow, toRow].map((row) => `${100 * column}% ${100 * row}%`);
        node.style.setProperty("--row", toRow);
        this.#animateNode(node, { translate }, durationMs, easing);
        maxDurationMs = Math.max(maxDurationMs, durationMs);
      }),
    );
    return maxDurationMs;
  }

  /** Replace the slot `node` with an expanding ring and a label of its `points`. */
  #removeDisc(node, column, row, points) {
    const ring = html("span", { class: "ring", "data-disc": node.firstChild.dataset.disc });
    const label = html("span", {}, `+${formatNumber(points)}`);
    const effect = $("effects").appendChild(createSlot(column, row, ring, label));
    node.remove();
    this.#animateNode(ring, { scale: [0.8, 1.5], opacity: [1, 0] }, 380);
    this.#animateNode(label, { translate: ["0 0", "0 -90%"], opacity: [1, 1, 0] }, 700);
    setTimeout(() => effect.remove(), (reducedMotion.matches ? 230 : 650) / this.speed);
  }

  #showBanner(title, points) {
    $("banner").replaceChildren(title, html("span", {}, `+${formatNumber(points)}`));
    $("banner").hidden = false;
    this.#animateNode($("banner"), { scale: [0.8, 1.06, 1] }, 220);
  }

  #animateNode(node, keyframes, durationMs, easing = "ease-out") {
    if (reducedMotion.matches) return;
    node.animate(keyframes, { duration: durationMs / this.speed, easing });
  }

  async #sleep(durationMs) {
    await sleep(durationMs / this.speed);
    this.signal.throwIfAborted();
  }
}
