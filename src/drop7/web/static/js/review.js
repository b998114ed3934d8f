// The Review section: step through a game with the champion's evaluation of each move.
// The URL holds the game's ID, and the selected move is stored with the game.

import { fetchJson, fetchStream, retryWhileOffline } from "./api.js";
import { moveCursor } from "./board.js";
import { $, createPendingText } from "./dom.js";
import { formatNumber, getGameName } from "./format.js";
import {
  downloadGame,
  navigateTo,
  openAnalysis,
  replaceRoute,
  showFilePicker,
} from "./game-actions.js";
import {
  animateMove,
  drawBoardNote,
  drawDecision,
  drawGame,
  drawPosition,
  reportFullColumn,
} from "./game-view.js";
import { Graph } from "./graph.js";
import {
  drawFinalAnnotation,
  drawMoveAnnotation,
  drawMoves,
  drawSummary,
  drawTrialAnnotation,
  getMark,
} from "./review-panel.js";
import { branchGame, loadGame } from "./state/game-commands.js";
import {
  getGame,
  getGameAttribute,
  getSlotGame,
  isUnaided,
  listGames,
  markAided,
  setGameAttribute,
} from "./state/games.js";
import { LatestTask } from "./tasks.js";

const reviewTask = new LatestTask();
const actionTask = new LatestTask();
const graph = new Graph(selectMove);
let gameId = null;
let cache = null; // the latest `review`, and the `game` record that it describes
let isReady = false;
let moveIndex = 0;

/** Show the position before move `index`. Past the last move, show the final position. */
function selectMove(index) {
  if (!isReady) return;
  actionTask.cancel();
  const { game, review } = cache;
  moveIndex = Math.max(0, Math.min(index, review.moves.length));
  setGameAttribute(game.id, "cursor", { moveIndex, moveCount: review.moves.length });
  graph.setCursor(moveIndex);
  const move = review.moves[moveIndex];
  $("review-return").hidden = true;
  $("review-play").disabled = $("review-analyse").disabled = !move && !game.view.position;
  if (!move) {
    drawGame(game.view);
    return drawFinalAnnotation(review, game.view, getGameAttribute(game.id, "rival"));
  }
  const caption = `Move ${formatNumber(moveIndex + 1)} of ${formatNumber(review.moves.length)}`;
  drawPosition({ ...move, caption });
  moveCursor(move.column, false);
  const mark = getMark(review, move);
  const decision = {
    ...move,
    unit: review.unit,
    column: mark === "best" ? move.column : move.best,
  };
  drawDecision(decision, move.disc, mark === "best" ? [] : [[move.column, mark]]);
  drawMoveAnnotation(review, moveIndex);
}

function selectNextMarkedMove(mark) {
  const indices = cache.review.moves.flatMap((move, index) => (move.mark === mark ? [index] : []));
  selectMove(indices.find((index) => index > moveIndex) ?? indices[0]);
}

/** Play `column` from the selected position. The result stays until a move is selected. */
async function tryColumn(column) {
  const move = isReady && cache.review.moves[moveIndex];
  if (!move) return;
  selectMove(moveIndex);
  if (move.values[column] === null) return reportFullColumn(column);
  const request = { file: cache.game.view.file, moves: moveIndex, column };
  const { steps, game: view } = await fetchJson("move", request, actionTask.restart());
  drawTrialAnnotation(cache.review, move, column, view);
  $("review-return").hidden = false;
  drawDecision(null);
  await animateMove(steps, move.score);
  drawGame(view);
  drawBoardNote(`After column ${column + 1} at move ${formatNumber(moveIndex + 1)}`);
}

/** Show the cards of `state`: "empty", "confirm", "loading", "failed" or "ready". */
function drawState(state) {
  isReady = state === "ready";
  for (const card of $("review-panel").querySelectorAll("[data-state]")) {
    card.hidden = card.dataset.state !== state;
  }
  $("review-panel").classList.toggle("ready", isReady);
}

function drawProgress({ done, total }) {
  Object.assign($("review-progress"), { max: total, value: done });
  $("review-count").textContent = `${formatNumber(done)} of ${formatNumber(total)} moves`;
}

/** Return the stored move index if the game is unchanged since, or else the costliest move's. */
function getInitialMoveIndex({ game, review }) {
  const cursor = getGameAttribute(game.id, "cursor");
  if (cursor?.moveCount === review.moves.length) return cursor.moveIndex;
  const costs = review.moves.map((move) => move.cost);
  return costs.indexOf(costs.reduce((a, b) => Math.max(a, b)));
}

async function loadReview(signal) {
  drawState("loading");
  const game = await loadGame(gameId, signal);
  signal.throwIfAborted();
  if (game) drawGame(game.view);
  if (!game?.view.moves) return drawState("empty");
  if (isUnaided(game) && !game.view.end) return drawState("confirm");
  const { file, moves } = game.view;
  drawProgress({ done: 0, total: moves });
  const review =
    cache?.game.view.file === file
      ? cache.review
      : await retryWhileOffline(() => fetchStream("review", { file }, drawProgress, signal));
  cache = { game, review };
  $("review-name").textContent = $("review-name").title = getGameName(game);
  drawSummary(review, selectNextMarkedMove);
  drawMoves(review, selectMove);
  drawState("ready");
  graph.drawReview(review);
  selectMove(getInitialMoveIndex(cache));
}

async function updateSection() {
  const signal = reviewTask.restart();
  try {
    await loadReview(signal);
  } catch (error) {
    if (!signal.aborted) drawState("failed");
    throw error;
  }
}

/** Return the game last opened in this section, unless the user has played a move since. */
function getDefaultGame() {
  const playedGame = getSlotGame("play");
  return getSlotGame("review") ?? (playedGame?.view.moves ? playedGame : listGames()[0]);
}

const keyHandlers = {
  home: () => selectMove(0),
  arrowleft: () => selectMove(moveIndex - 1),
  arrowright: () => selectMove(moveIndex + 1),
  end: () => selectMove(Infinity),
  escape: () => selectMove(moveIndex),
};
$("review-first").onclick = keyHandlers.home;
$("review-previous").onclick = keyHandlers.arrowleft;
$("review-next").onclick = keyHandlers.arrowright;
$("review-last").onclick = keyHandlers.end;
$("review-return").onclick = keyHandlers.escape;
$("review-open").onclick = showFilePicker;
$("review-save").onclick = () => downloadGame(cache.game);
$("review-confirm").onclick = () => {
  markAided(getGame(gameId), "review");
  updateSection();
};
$("review-analyse").onclick = () => {
  const { game, review } = cache;
  openAnalysis((review.moves[moveIndex] ?? game.view).position, review.policy);
};
$("review-play").onclick = async () => {
  await branchGame("play", cache.game, moveIndex, actionTask.restart());
  navigateTo("play");
};
$("moves").onkeydown = (event) => {
  const offset = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!offset) return;
  event.preventDefault();
  selectMove(moveIndex + offset);
};
$("review-status").append(createPendingText("The champion is reviewing"));

export default {
  onEnter(query) {
    gameId = query.get("game") ?? getDefaultGame()?.id;
    if (gameId) replaceRoute("review", { game: gameId });
    updateSection();
  },
  onLeave() {
    isReady = false;
    reviewTask.cancel();
    actionTask.cancel();
  },
  onStorageChange() {
    const file = getGame(gameId)?.view.file;
    if (isReady && file && file !== cache.game.view.file) updateSection();
  },
  onColumnSelect: tryColumn,
  keyHandlers,
  repeatableKeys: ["arrowleft", "arrowright"],
};
