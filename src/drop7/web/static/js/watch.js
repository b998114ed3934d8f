// The Watch section: a policy plays, and the page shows its action values before each move.

import { retryWhileOffline } from "./api.js";
import { moveCursor } from "./board.js";
import { $ } from "./dom.js";
import { getGameName } from "./format.js";
import { addSeedListener, downloadGame, openAnalysis, openReview } from "./game-actions.js";
import { showGameOver } from "./game-over.js";
import { animateMove, announceGame, drawDecision, drawGame } from "./game-view.js";
import { hideNotification } from "./notification.js";
import { DEFAULT_POLICY, fetchDecision, selectPolicy } from "./policies.js";
import { loadSlotGame, playMove, startGame } from "./state/game-commands.js";
import { getSlotGame } from "./state/games.js";
import { getSetting, setSetting } from "./state/settings.js";
import { LatestTask, sleep } from "./tasks.js";

const SLOT = "watch";
const policySelect = $("watch-policy");
const playbackTask = new LatestTask();
const newGameTask = new LatestTask();
let isRunning = false;
let pendingStepCount = 0;
let resumeLoop = () => {};
let drawnKey = null;

const getSpeed = () => 2 ** getSetting("watchSpeed");
const getDisplayKey = (game) => JSON.stringify([game?.id, game?.view.file]);

function drawControls() {
  const game = getSlotGame(SLOT);
  $("watch-run").textContent = isRunning ? "Pause" : game?.view.moves ? "Resume" : "Start";
  $("watch-speed").value = getSetting("watchSpeed");
  $("watch-speed-label").textContent = `${getSpeed() < 1 ? "½" : getSpeed()}×`;
  $("watch-seed").textContent = game ? getGameName(game) : "";
  $("watch-review").disabled = !game?.view.moves;
  $("watch-save").disabled = !game;
  for (const id of ["watch-run", "watch-step", "watch-analyse"]) {
    $(id).disabled = !game?.view.position;
  }
}

function drawSection({ view }) {
  if (view.end) [isRunning, pendingStepCount] = [false, 0];
  drawGame(view);
  drawControls();
  if (!isRunning) announceGame(view);
}

/** Wait until playback is running or a step is requested, and then play `column`. */
async function playWhenRequested(game, column, signal) {
  while (!isRunning && !pendingStepCount && !signal.aborted) {
    await new Promise((resolve) => (resumeLoop = resolve));
  }
  const move = await playMove(game, column, signal);
  pendingStepCount = Math.max(pendingStepCount - 1, 0);
  drawnKey = getDisplayKey(move.game);
  return move;
}

/** Play to the end, blocking before each move while paused. Each search overlaps an animation. */
async function runGameLoop(signal) {
  let game = await loadSlotGame(SLOT, signal);
  drawnKey = getDisplayKey(game);
  drawSection(game);
  const { spec, about } =
    (await selectPolicy(policySelect, getSetting("watchPolicy"), signal)) ??
    (await selectPolicy(policySelect, DEFAULT_POLICY, signal));
  $("watch-about").textContent = about;
  const fetchNextDecision = ({ view }) =>
    view.position && fetchDecision(view.position, spec, signal);

  for (let decision = await fetchNextDecision(game); decision;) {
    drawDecision(decision, game.view.disc);
    moveCursor(decision.column, false);
    if (isRunning) await sleep(450 / getSpeed());
    const move = await retryWhileOffline(() => playWhenRequested(game, decision.column, signal));
    [decision] = await Promise.all([
      fetchNextDecision(move.game),
      animateMove(move.steps, game.view.score, getSpeed()).then(() => drawSection(move.game)),
    ]);
    game = move.game;
  }
  signal.throwIfAborted();
  showGameOver(game, "Game over", startNewGame);
}

/** Restart the loop on the stored game. If it fails, pause until the next Resume or Step. */
async function restartLoop() {
  const signal = playbackTask.restart();
  resumeLoop = () => {};
  drawControls();
  try {
    await runGameLoop(signal);
  } catch (error) {
    if (!signal.aborted) {
      [isRunning, pendingStepCount, resumeLoop] = [false, 0, restartLoop];
      drawControls();
    }
    throw error;
  }
}

async function startNewGame(seed = null) {
  await startGame(SLOT, seed, newGameTask.restart());
  hideNotification();
  pendingStepCount = 0;
  restartLoop();
}

function setPlayback(shouldRun, stepCount) {
  if (!getSlotGame(SLOT)?.view.position) return;
  [isRunning, pendingStepCount] = [shouldRun, stepCount];
  hideNotification();
  drawControls();
  resumeLoop();
}

const togglePlayback = () => setPlayback(!isRunning, 0);
const requestStep = () => setPlayback(false, pendingStepCount + 1);

$("watch-run").onclick = togglePlayback;
$("watch-step").onclick = requestStep;
$("watch-new").onclick = () => startNewGame();
$("watch-review").onclick = () => openReview(getSlotGame(SLOT));
$("watch-analyse").onclick = () =>
  openAnalysis(getSlotGame(SLOT).view.position ?? "", policySelect.value || DEFAULT_POLICY);
$("watch-save").onclick = () => downloadGame(getSlotGame(SLOT));
$("watch-speed").oninput = ({ target }) => {
  setSetting("watchSpeed", target.valueAsNumber);
  drawControls();
};
policySelect.onchange = () => {
  setSetting("watchPolicy", policySelect.value);
  restartLoop();
};
addSeedListener($("watch-by-seed"), startNewGame);

export default {
  onEnter: restartLoop,
  onLeave() {
    [isRunning, pendingStepCount] = [false, 0];
    playbackTask.cancel();
    newGameTask.cancel();
  },
  /** If another tab is playing this game, pause and follow it. */
  onStorageChange() {
    if (getDisplayKey(getSlotGame(SLOT)) === drawnKey) return drawControls();
    [isRunning, pendingStepCount] = [false, 0];
    restartLoop();
  },
  keyHandlers: { " ": togglePlayback, arrowright: requestStep, n: () => startNewGame() },
};
