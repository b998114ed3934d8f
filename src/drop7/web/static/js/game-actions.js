// Actions that the sections share: enter a seed, save or open a game, and navigate.

import { $, html } from "./dom.js";
import { UserError } from "./errors.js";
import { importGame } from "./state/game-commands.js";
import { setSlotGame } from "./state/games.js";
import { LatestTask } from "./tasks.js";

const MAX_FILE_BYTES = 24 * 2 ** 20; // leaves room for JSON escaping under the server's limit
const openTask = new LatestTask();

const formatFragment = (sectionName, parameters) =>
  parameters ? `#${sectionName}?${new URLSearchParams(parameters)}` : `#${sectionName}`;

export function navigateTo(sectionName, parameters) {
  const fragment = formatFragment(sectionName, parameters);
  if (location.hash !== fragment) history.pushState(null, "", fragment);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Write `parameters` to the URL of the current history entry, without navigating. */
export function replaceRoute(sectionName, parameters) {
  const fragment = formatFragment(sectionName, parameters);
  if (location.hash !== fragment) history.replaceState(null, "", fragment);
}

export function openReview({ id }) {
  setSlotGame("review", id);
  navigateTo("review", { game: id });
}

export function resumeGame({ id }) {
  setSlotGame("play", id);
  navigateTo("play");
}

export const openAnalysis = (position, policy) => navigateTo("analyse", { position, policy });

/** Call `startGame(seed)` when `form` is submitted with a valid seed. */
export function addSeedListener(form, startGame) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = form.seed.value.trim();
    if (!/^(\d{1,15}|0x[\da-f]{1,12})$/i.test(text)) {
      throw new UserError(`“${text}” is not a seed. Give a whole number, such as 7 or 0x2a.`);
    }
    await startGame(Number(text));
    form.reset();
    document.activeElement.blur(); // so that the number keys drop discs again
  };
}

export function downloadGame({ view }) {
  const href = URL.createObjectURL(new Blob([view.file], { type: "application/json" }));
  html("a", { href, download: `drop7-${view.seed ?? "scripted"}-${view.score}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const showFilePicker = () => $("file").click();

/** Open a File. The page stays unchanged until the server has replayed the whole game. */
async function openFile(file) {
  const signal = openTask.restart();
  try {
    if (file.size > MAX_FILE_BYTES) throw new UserError("the file exceeds the limit of 24 MB");
    const game = await importGame(await file.text(), file.name.replace(/\.json$/i, ""), signal);
    if (game.view.end || document.body.dataset.mode === "review") openReview(game);
    else resumeGame(game);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`Could not open ${file.name}: ${error.message}`);
  }
}

$("file").onchange = ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = "";
};
addEventListener("hashchange", () => openTask.cancel());
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});
