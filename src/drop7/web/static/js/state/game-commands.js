// Every change to a game: one request, then one write. A failed request changes nothing, and a
// response is rejected if the game has changed since the request.

import { fetchJson, retryWhileOffline } from "../api.js";
import {
  addGame,
  getGame,
  getSlotGame,
  listGames,
  markAided,
  setSlotGame,
  updateGame,
} from "./games.js";

function addSlotGame(slot, view, fields) {
  const game = addGame(view, { source: slot, ...fields });
  setSlotGame(slot, game.id);
  return game;
}

/** Start a game in `slot`, on a random seed if `seed` is null. */
export const startGame = async (slot, seed, signal) =>
  addSlotGame(slot, await fetchJson("new", { seed }, signal));

/** Return the game `id` with a complete view, or null. A migrated record has only a summary. */
export async function loadGame(id, signal) {
  const game = getGame(id);
  if (!game || game.view.board) return game;
  const view = await retryWhileOffline(() => fetchJson("open", { file: game.view.file }, signal));
  const storedGame = getGame(id);
  if (!storedGame || storedGame.view.board) return storedGame;
  return updateGame(game, { view, updatedAt: game.updatedAt });
}

/** Return the game in `slot` with a complete view, starting one if the slot is empty. */
export async function loadSlotGame(slot, signal) {
  if (!getSlotGame(slot)) {
    const view = await retryWhileOffline(() => fetchJson("new", {}, signal));
    if (!getSlotGame(slot)) addSlotGame(slot, view);
  }
  return loadGame(getSlotGame(slot).id, signal);
}

/** Drop the next disc of `game` in `column`. Returns the new record and the animation steps. */
export async function playMove(game, column, signal) {
  const move = await fetchJson("move", { file: game.view.file, column }, signal);
  return { game: updateGame(game, { view: move.game, redo: null }), steps: move.steps };
}

/** Take back the last move of the game in `slot`. A finished game is kept, and a copy continues. */
export async function undoMove(slot, signal) {
  const game = getSlotGame(slot);
  const { file, moves, end } = game.view;
  const view = await fetchJson("open", { file, moves: moves - 1 }, signal);
  const target = end ? addSlotGame(slot, view, { name: game.name, aid: "undo" }) : game;
  markAided(updateGame(target, { view, redo: game.redo ?? { file, moves } }), "undo");
}

export async function redoMove(slot, signal) {
  const game = getSlotGame(slot);
  const { redo } = game;
  const view = await fetchJson("open", { file: redo.file, moves: game.view.moves + 1 }, signal);
  updateGame(game, { view, redo: view.moves < redo.moves ? redo : null });
}

/** Put a copy of the first `moveCount` moves of `game` in `slot`. */
export async function branchGame(slot, game, moveCount, signal) {
  const view = await fetchJson("open", { file: game.view.file, moves: moveCount }, signal);
  return addSlotGame(slot, view, { name: game.name, aid: "review" });
}

/** Store the game in the text `file` under `name`, unless the list already has that game. */
export async function importGame(file, name, signal) {
  const view = await fetchJson("open", { file }, signal);
  const existingGame = listGames().find((game) => game.view.file === view.file);
  return existingGame ?? addGame(view, { source: "file", name, aid: "file" });
}
