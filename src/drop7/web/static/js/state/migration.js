// Copy the values of storage version 1 (drop7 0.1.0) to version 2. The originals stay in place.

import { readJson, readValue, writeValue } from "./storage.js";

const readVersion1 = (key) => readJson("localStorage", `drop7.v1.${key}`);

/** Return the fields of a game view that the text of its `file` gives without a replay. */
function summarizeFile(file) {
  const { seed = null, columns } = JSON.parse(file);
  return { file, seed, score: null, moves: columns.length, end: null };
}

/** Return the version 2 values by key. IDs are deterministic, so two tabs may migrate at once. */
function convertValues() {
  const values = new Map([["best", readVersion1("best")]]);
  for (const name of ["hints", "sound", "theme"]) values.set(`setting.${name}`, readVersion1(name));

  const idsByFile = new Map();
  const convertGame = (view, source, aid) => {
    if (idsByFile.has(view.file)) return idsByFile.get(view.file);
    const id = `v1-${idsByFile.size}`;
    values.set(`game.${id}`, { id, source, name: null, updatedAt: -idsByFile.size, view });
    values.set(`aid.${id}`, aid);
    idsByFile.set(view.file, id);
    return id;
  };

  const [current, review, rival] = ["game", "review", "rival"].map(readVersion1);
  const recentViews = readVersion1("recent") ?? [];
  const getView = (file) => recentViews.find((view) => view.file === file) ?? summarizeFile(file);
  if (current) {
    const aid = current.aided ? "unknown" : null;
    values.set("slot.play", convertGame(getView(current.file), "play", aid));
  }
  // Version 1 did not record whether the earlier games were aided.
  for (const view of recentViews) convertGame(view, "play", "unknown");
  if (review) {
    const id = convertGame(getView(review.file), "file", "file");
    if (review.own === current?.file) values.set("slot.review", id);
  }
  if (idsByFile.has(rival?.file)) {
    values.set(`rival.${idsByFile.get(rival.file)}`, { score: rival.score, moves: rival.moves });
  }
  return values;
}

export function migrateStorage() {
  if (readValue("migrated")) return;
  const missingEntries = [...convertValues()].filter(([key]) => readValue(key) === null);
  const results = missingEntries.map(([key, value]) => writeValue(key, value));
  if (results.every(Boolean)) writeValue("migrated", true);
}
