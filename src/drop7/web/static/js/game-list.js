// The list of the user's other games, and their best score.

import { $, html } from "./dom.js";
import { formatCount, formatNumber, getGameName } from "./format.js";
import { openReview, resumeGame } from "./game-actions.js";
import { getBestScore, listGames } from "./state/games.js";

const list = $("recent-games");
let drawnGamesKey = null;

function createGameItem(game) {
  const { score, moves, end } = game.view;
  const button = html(
    "button",
    { onclick: () => (end ? openReview(game) : resumeGame(game)) },
    html("span", {}, score === null ? "" : formatNumber(score)),
    html("span", { class: "muted" }, `${formatCount(moves, "move")} · ${getGameName(game)}`),
    html("span", { class: "muted" }, end ? "Review" : "Resume"),
  );
  return html("li", {}, button);
}

export function drawGameList(currentId) {
  const games = listGames().filter(({ id, view }) => id !== currentId || view.end);
  $("recent").hidden = !games.length;
  $("best").textContent = getBestScore() ? `Best unaided ${formatNumber(getBestScore())}` : "";
  // Replacing the items would drop the focus, and any click in progress.
  const gamesKey = games.map(({ id, view }) => `${id} ${view.moves} ${view.score}`).join();
  if (gamesKey !== drawnGamesKey) list.replaceChildren(...games.map(createGameItem));
  drawnGamesKey = gamesKey;
}

list.onkeydown = (event) => {
  const sibling = { ArrowUp: "previousElementSibling", ArrowDown: "nextElementSibling" }[event.key];
  if (!sibling) return;
  event.preventDefault();
  event.target.closest("li")?.[sibling]?.firstChild.focus();
};
