// The Play section: the user's own game.

import { cursorColumn, moveCursor, SIZE } from "./board.js";
import { $, createPendingText, html } from "./dom.js";
import { capitalize, formatNumber, getGameName } from "./format.js";
import {
  addSeedListener,
  downloadGame,
  openAnalysis,
  openReview,
  showFilePicker,
} from "./game-actions.js";
import { drawGameList } from "./game-list.js";
import { compareWithChampion, showGameOver } from "./game-over.js";
import {
  animateMove,
  announceGame,
  drawDecision,
  drawGame,
  FAST_FORWARD_SPEED,
  fastForwardAnimation,
  reportFullColumn,
  setPrompt,
} from "./game-view.js";
import { hideNotification } from "./notification.js";
import { DEFAULT_POLICY, fetchDecision } from "./policies.js";
import { loadSlotGame, playMove, redoMove, startGame, undoMove } from "./state/game-commands.js";
import {
  getBestScore,
  getGameAttribute,
  getSlotGame,
  isUnaided,
  listGames,
  markAided,
  setSlotGame,
} from "./state/games.js";
import { getSetting, setSetting } from "./state/settings.js";
import { CommandQueue, LatestTask } from "./tasks.js";

const SLOT = "play";
const AID_REASONS = {
  hint: "a hint was shown",
  undo: "a move was taken back",
  analysis: "its position was analysed",
  review: "it was reviewed",
  file: "it was opened from a file",
  seed: "its seed was already played or watched",
  unknown: "it was aided, or saved by an earlier version",
};
const displayTask = new LatestTask();
const commands = new CommandQueue();
let isActive = false;
let drawnKey = null;

/** Return a value that changes whenever the board, or the search shown with it, is out of date. */
const getDisplayKey = (game) => JSON.stringify([game?.id, game?.view.file, getSetting("hints")]);

function drawPanel() {
  const game = getSlotGame(SLOT);
  const view = game?.view.board ? game.view : null;
  const reason = AID_REASONS[getGameAttribute(game?.id, "aid")];
  drawGameList(game?.id);
  $("play-seed").textContent = game ? getGameName(game) : "";
  $("play-aid").replaceChildren(
    html("strong", {}, reason ? "Aided" : "Unaided"),
    reason
      ? `: ${reason}, so it does not count for your best score.`
      : ": it counts for your best score, unless you use Undo, Hints, Review or Analyse.",
  );
  $("undo").disabled = $("play-review").disabled = !view?.moves;
  $("redo").disabled = !game?.redo;
  $("play-analyse").disabled = !view?.position;
  $("play-save").disabled = !view;
  $("hints").ariaPressed = getSetting("hints");
  $("hint").hidden = !getSetting("hints") || !view?.position;
}

/** Draw the stored game. The board and its search are restarted only if they are out of date. */
async function drawSection() {
  if (!isActive) return;
  drawPanel();
  let game = getSlotGame(SLOT);
  if (getDisplayKey(game) === drawnKey) return;
  const signal = displayTask.restart();
  drawnKey = null;
  if (!game?.view.board) {
    game = await loadSlotGame(SLOT, signal);
    drawPanel();
  }
  drawnKey = getDisplayKey(game);
  setPrompt(game.view.end ? "" : "Pick a column to drop the disc.");
  drawGame(game.view);
  announceGame(game.view);
  if (game.view.end) {
    const isBestGame = isUnaided(game) && game.view.score === getBestScore();
    showGameOver(game, isBestGame ? "Your best game" : "Game over", startNewGame);
    await compareWithChampion(game, signal);
  } else if (getSetting("hints")) {
    await showHint(game, signal);
  }
}

async function showHint(game, signal) {
  $("hint").replaceChildren(createPendingText("The champion is thinking…"));
  const decision = await fetchDecision(game.view.position, DEFAULT_POLICY, signal).catch(
    (error) => {
      if (!signal.aborted) $("hint").textContent = "The champion could not give a hint.";
      throw error;
    },
  );
  markAided(game, "hint");
  drawPanel();
  drawDecision(decision, game.view.disc);
  $("hint").replaceChildren(
    html("strong", {}, `★ Column ${decision.column + 1}`),
    " is the champion’s choice. ",
    `${capitalize(decision.unit)}: ${formatNumber(decision.values[decision.column])}.`,
  );
  $("live-region").append(` Hint: column ${decision.column + 1}.`);
}

/** Queue `command(game, signal)`, and redraw after it. `game` is null unless it is on display. */
function runCommand(command) {
  fastForwardAnimation();
  return commands.addCommand(async (signal) => {
    const game = getSlotGame(SLOT);
    try {
      await command(getDisplayKey(game) === drawnKey ? game : null, signal);
      hideNotification();
    } finally {
      drawSection();
    }
  });
}

function dropDisc(column) {
  // The cursor follows the input, not the animation, which may be several keys behind.
  if (column !== cursorColumn) moveCursor(column, false);
  return runCommand(async (game, signal) => {
    if (!game || game.view.end) return;
    if (!game.view.legal_columns.includes(column)) return reportFullColumn(column);
    const { steps } = await playMove(game, column, signal);
    setSlotGame("review", null); // the Review section now defaults to this game
    displayTask.cancel();
    drawDecision(null);
    $("hint").replaceChildren();
    await animateMove(steps, game.view.score, commands.pendingCount > 1 ? FAST_FORWARD_SPEED : 1);
  });
}

const requestUndo = () => runCommand((game, signal) => game?.view.moves && undoMove(SLOT, signal));
const requestRedo = () => runCommand((game, signal) => game?.redo && redoMove(SLOT, signal));
const startNewGame = (seed = null) => runCommand((_, signal) => startGame(SLOT, seed, signal));
const toggleHints = () => runCommand(() => setSetting("hints", !getSetting("hints")));

/** Return a click handler that marks the game as aided for `reason`, and calls `open(game)`. */
const createAidHandler = (reason, open) => () => {
  const game = getSlotGame(SLOT);
  markAided(game, reason);
  open(game);
};

$("undo").onclick = requestUndo;
$("redo").onclick = requestRedo;
$("hints").onclick = toggleHints;
$("new-game").onclick = () => startNewGame();
$("play-review").onclick = createAidHandler("review", openReview);
$("play-analyse").onclick = createAidHandler("analysis", ({ view }) =>
  openAnalysis(view.position ?? "", DEFAULT_POLICY),
);
$("play-save").onclick = () => downloadGame(getSlotGame(SLOT));
$("play-open").onclick = showFilePicker;
addSeedListener($("play-by-seed"), startNewGame);

export default {
  onEnter() {
    [isActive, drawnKey] = [true, null];
    $("instructions").open = listGames().length < 2;
    drawSection();
  },
  onLeave() {
    isActive = false;
    displayTask.cancel();
    commands.cancelCommands();
  },
  onStorageChange() {
    if (!commands.pendingCount) drawSection(); // otherwise the running command redraws
  },
  // Key presses are queued during an animation. Clicks are not, so a double click drops one disc.
  onColumnSelect: (column, row) =>
    commands.pendingCount && row !== undefined ? fastForwardAnimation() : dropDisc(column),
  keyHandlers: {
    u: requestUndo,
    r: requestRedo,
    "ctrl+z": requestUndo,
    "ctrl+shift+z": requestRedo,
    h: toggleHints,
    n: () => startNewGame(),
    arrowleft: () => moveCursor(Math.max(cursorColumn - 1, 0)),
    arrowright: () => moveCursor(Math.min(cursorColumn + 1, SIZE - 1)),
    arrowdown: () => dropDisc(cursorColumn),
  },
  repeatableKeys: ["u", "r", "arrowleft", "arrowright"],
};
