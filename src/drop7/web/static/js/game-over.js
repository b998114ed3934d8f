// The game-over card, which compares the score with the champion's on the same seed or script.

import { fetchStream, retryWhileOffline } from "./api.js";
import { $, createPendingText } from "./dom.js";
import { END_MESSAGES, formatCount, formatNumber } from "./format.js";
import { openReview } from "./game-actions.js";
import { getGameAttribute, setGameAttribute } from "./state/games.js";

const POINTER_DELAY_MS = 700;
let pointerTimer;

/** Ignore the pointer briefly, so that taps meant to hurry the last move miss the buttons. */
function delayPointerInput() {
  clearTimeout(pointerTimer);
  $("game-over").classList.add("ignores-pointer");
  pointerTimer = setTimeout(
    () => $("game-over").classList.remove("ignores-pointer"),
    POINTER_DELAY_MS,
  );
}

$("game-over").onpointerdown = ({ currentTarget }) => {
  if (currentTarget.classList.contains("ignores-pointer")) delayPointerInput();
};

export function showGameOver(game, title, onNewGame) {
  const { end, score, moves } = game.view;
  $("game-over-title").textContent = title;
  $("game-over-reason").textContent = END_MESSAGES[end];
  $("game-over-summary").textContent =
    `${formatNumber(score)} points in ${formatCount(moves, "move")}.`;
  $("game-over-review").onclick = () => openReview(game);
  $("game-over-new").onclick = () => onNewGame();
  $("comparison").hidden = true;
  $("game-over").hidden = false;
  delayPointerInput();
}

function drawComparison(playerResult, championResult) {
  const rows = [
    [$("comparison-player"), playerResult],
    [$("comparison-champion"), championResult],
  ];
  const maxScore = Math.max(playerResult.score, championResult.score, 1);
  for (const [row, { score, moves }] of rows) {
    row.querySelector("small").textContent = formatCount(moves, "move");
    row.querySelector(".score").textContent = formatNumber(score);
    row.style.setProperty("--fraction", score / maxScore);
  }
  $("comparison").hidden = false;
}

function formatComparison(playerScore, championScore) {
  if (playerScore > championScore) {
    return `You beat the champion by ${formatNumber(playerScore - championScore)} points!`;
  }
  if (playerScore === championScore) return "You tied with the champion.";
  return `You made ${Math.floor((100 * playerScore) / championScore)}% of the champion’s score.`;
}

/** Show the champion's result on the discs of `game`, and store it with the game. */
export async function compareWithChampion({ id, view }, signal) {
  const summary = $("game-over-summary");
  let result = getGameAttribute(id, "rival");
  if (!result) {
    const onProgress = (progress) => drawComparison(view, progress);
    onProgress({ score: 0, moves: 0 });
    summary.replaceChildren(createPendingText("The champion is playing the same discs…"));
    try {
      result = await retryWhileOffline(() =>
        fetchStream("rival", { file: view.file }, onProgress, signal),
      );
    } catch (error) {
      if (!signal.aborted) summary.textContent = "The champion could not finish its game.";
      throw error;
    }
    setGameAttribute(id, "rival", result);
  }
  drawComparison(view, result);
  summary.textContent = formatComparison(view.score, result.score);
}
