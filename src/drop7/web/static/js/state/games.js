// The stored games. Each exists once, and sections refer to it by ID, in a slot or in the URL.
//
// A record is `{ id, source, name, updatedAt, view, redo }`. `source` is "play", "watch" or "file".
// `view` is the server's last description of the game, including the text of its `file`, so the
// game can be drawn without the server. `redo` is the `file` and `moves` from before an undo.

import { UserError } from "../errors.js";
import { listValues, readValue, writeValue } from "./storage.js";

const MAX_LISTED_GAMES = 50;
const MAX_WATCHED_GAMES = 5;
const MAX_SEEN_SEEDS = 1000;
// Stored beside the record, since one tab may set them while another plays a move.
const ATTRIBUTE_NAMES = ["aid", "cursor", "rival"];

export const getGame = (id) => readValue(`game.${id}`);

export const getGameAttribute = (id, name) => readValue(`${name}.${id}`);

export const setGameAttribute = (id, name, value) => writeValue(`${name}.${id}`, value);

export const getSlotGame = (slot) => getGame(readValue(`slot.${slot}`));

export function setSlotGame(slot, id) {
  writeValue(`slot.${slot}`, id);
  evictGames();
}

const listAllGames = () => listValues("game.").sort((a, b) => b.updatedAt - a.updatedAt);

/** Return the games that the user has played or opened, latest first. */
export const listGames = () =>
  listAllGames().filter(({ source, view }) => source !== "watch" && view.moves);

/** Remove the empty games and the oldest ones past the limits, unless a slot refers to them. */
function evictGames() {
  const slotIds = listValues("slot.");
  const games = listAllGames().filter(({ id }) => !slotIds.includes(id));
  const {
    empty = [],
    watched = [],
    listed = [],
  } = Object.groupBy(games, ({ source, view, redo }) =>
    !view.moves && !redo ? "empty" : source === "watch" ? "watched" : "listed",
  );
  const evicted = [
    ...empty,
    ...watched.slice(MAX_WATCHED_GAMES),
    ...listed.slice(MAX_LISTED_GAMES),
  ];
  for (const { id } of evicted) {
    for (const name of ["game", ...ATTRIBUTE_NAMES]) writeValue(`${name}.${id}`, null);
  }
}

/** Store `view` as a new game, and return its record. `aid` is a reason for `markAided`. */
export function addGame(view, { source, name = null, aid = null }) {
  const id = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  const game = { id, source, name, updatedAt: Date.now(), view };
  const isSeedSeen = readValue("seenSeeds")?.includes(view.seed);
  setGameAttribute(id, "aid", aid ?? (isSeedSeen ? "seed" : null));
  writeValue(`game.${id}`, game);
  if (source !== "play") markSeedSeen(game);
  return game;
}

/** Apply `changes` to the record `game`, unless its stored moves have changed since it was read. */
export function updateGame(game, changes) {
  const storedGame = getGame(game.id);
  if (storedGame?.view.file !== game.view.file) {
    throw new UserError("Another tab changed this game first. This is its current position.");
  }
  const nextGame = { ...storedGame, updatedAt: Date.now(), ...changes };
  writeValue(`game.${game.id}`, nextGame);
  const { end, score, moves } = nextGame.view;
  if (moves && !game.view.moves) markSeedSeen(nextGame);
  if (end && isUnaided(nextGame)) writeValue("best", Math.max(score, getBestScore()));
  return nextGame;
}

export const getBestScore = () => readValue("best") ?? 0;

export const isUnaided = ({ id, source }) => source === "play" && !getGameAttribute(id, "aid");

/** Exclude `game` from the best score, unless it has ended. The first `reason` is kept. */
export function markAided(game, reason) {
  if (isUnaided(game) && !game.view.end) setGameAttribute(game.id, "aid", reason);
}

/** Mark as aided each game in progress whose board is `board` or its mirror image. */
export function markBoardAided(board, reason) {
  const mirroredBoard = board.replace(/.{7}/g, (row) => [...row].reverse().join(""));
  for (const game of listGames()) {
    if ([board, mirroredBoard].includes(game.view.board)) markAided(game, reason);
  }
}

/** Record that `game` shows the discs of its seed, which aids any other game on that seed. */
function markSeedSeen({ id, view: { seed } }) {
  if (seed === null) return;
  const seeds = new Set([seed, ...(readValue("seenSeeds") ?? [])]);
  writeValue("seenSeeds", [...seeds].slice(0, MAX_SEEN_SEEDS));
  for (const game of listAllGames()) {
    if (game.id !== id && game.view.seed === seed) markAided(game, "seed");
  }
}
