// The router: show the section that the URL fragment names, and dispatch events to it.
//
// A section draws the games that `state/` holds, and changes them only through it. It has
// `onEnter(query)`, and `onLeave()`, which cancels its requests. It may have `onStorageChange()`
// for another tab's writes, `onColumnSelect(column, row)`, `onPaste(text)`, `keyHandlers` by key
// name, and `repeatableKeys`, whose handlers also run on auto-repeat.

import analyse from "./analyse.js";
import "./click-guard.js";
import { addColumnListener } from "./column-input.js";
import { $ } from "./dom.js";
import { capitalize } from "./format.js";
import { clearPosition, setPrompt } from "./game-view.js";
import { addKeyboardListeners } from "./keyboard.js";
import { hideNotification } from "./notification.js";
import play from "./play.js";
import review from "./review.js";
import { drawSoundToggle } from "./sound.js";
import { migrateStorage } from "./state/migration.js";
import { storageEvents } from "./state/storage.js";
import { applyTheme } from "./theme.js";
import watch from "./watch.js";

const SECTIONS = { play, watch, analyse, review };
let section = null;

function applyRoute() {
  const [requestedName, query] = location.hash.slice(1).split(/\?(.*)/);
  const name = Object.hasOwn(SECTIONS, requestedName) ? requestedName : "play";
  section?.onLeave();
  section = SECTIONS[name];
  setPrompt("");
  clearPosition();
  hideNotification();
  document.body.dataset.mode = name;
  document.title = `${capitalize(name)} · drop7`;
  for (const panel of document.querySelectorAll(".panel")) {
    panel.hidden = panel.id !== `${name}-panel`;
  }
  scrollTo(0, 0); // on a phone, the control that led here may be far below the board
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  section.onEnter(new URLSearchParams(query));
}

function applySettings() {
  applyTheme();
  drawSoundToggle();
}

migrateStorage();
applySettings();
storageEvents.addEventListener("change", () => {
  applySettings();
  section.onStorageChange?.();
});
$("help-rules").replaceWith($("instructions").querySelector(".rules").cloneNode(true));
$("help-open").onclick = () => $("help").showModal();
addEventListener("hashchange", applyRoute);
addKeyboardListeners(() => section);
addColumnListener((column, row) => section.onColumnSelect?.(column, row));
applyRoute();
