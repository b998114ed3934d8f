// The view that all sections share: the board, its overlays, the scoreboard and the action values.

import { drawValues } from "./action-values.js";
import { MoveAnimation } from "./animation.js";
import { drawBoard, drawMarks, drawNextDisc, SIZE } from "./board.js";
import { $ } from "./dom.js";
import { capitalize, END_MESSAGES, formatCount, formatNumber } from "./format.js";
import { drawScoreboard } from "./scoreboard.js";
import { LatestTask } from "./tasks.js";

export const FAST_FORWARD_SPEED = 20;
const animationTask = new LatestTask();
let animation = null;
let prompt = "";

/** Set the line under the board. `isError` emphasizes it. */
export function drawBoardNote(text, isError = false) {
  $("board-note").textContent = text;
  $("board-note").classList.toggle("invalid", isError);
}

/** Set the line that is under the board while it has no values or error to describe. */
export function setPrompt(text) {
  prompt = text;
  drawBoardNote(prompt);
}

export function reportFullColumn(column) {
  const text = `Column ${column + 1} is full.`;
  drawBoardNote(text, true);
  $("live-region").textContent = text;
}

/** Draw an empty board, for a section that has no position yet. */
export function clearPosition() {
  drawPosition({ board: "0".repeat(SIZE * SIZE), moves_to_rise: null });
  delete $("board").dataset.board;
}

/** Abort any animation, and hide the overlays. */
export function resetView() {
  animationTask.cancel();
  $("banner").hidden = $("game-over").hidden = true;
  $("game-view").ariaBusy = false;
}

export function drawPosition(position) {
  resetView();
  drawBoard(position.board);
  drawNextDisc(position.disc);
  drawScoreboard(position);
  drawDecision(null);
}

export function drawGame(game) {
  const moveText = game.end
    ? formatCount(game.moves, "move")
    : `Move ${formatNumber(game.moves + 1)}`;
  const caption = `Level ${game.level} · ${moveText}`;
  drawPosition({ ...game, disc: game.end ? null : game.disc, caption });
}

/** Draw a policy's `decision` for `disc`, with any `extraMarks`. A null `decision` clears it. */
export function drawDecision(decision, disc, extraMarks = []) {
  drawValues(decision);
  drawBoardNote(decision?.values ? `${capitalize(decision.unit)}, for each column` : prompt);
  drawMarks(disc, decision ? [[decision.column, "best"], ...extraMarks] : []);
}

/** Animate a move from the displayed position. Throws an AbortError if another one is drawn. */
export async function animateMove(steps, score, speed = 1) {
  $("game-view").ariaBusy = true;
  drawNextDisc(null);
  drawMarks();
  animation = new MoveAnimation(speed, animationTask.restart());
  await animation.playSteps(steps, score);
}

export function fastForwardAnimation() {
  if (animation) animation.speed = FAST_FORWARD_SPEED;
}

/** Write the state of `game` to the live region, for screen readers. */
export function announceGame(game) {
  const status = game.end
    ? END_MESSAGES[game.end]
    : `Next disc ${game.disc}, rise in ${formatCount(game.moves_to_rise, "drop")}.`;
  $("live-region").textContent = `${status} Score ${formatNumber(game.score)}.`;
}
