// The light or dark theme. An empty value follows the system's setting.

import { $ } from "./dom.js";
import { getSetting, setSetting } from "./state/settings.js";

const { dataset } = document.documentElement;
const getSystemTheme = () =>
  matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";

export function applyTheme() {
  dataset.theme = getSetting("theme");
}

$("theme").onclick = () => {
  const nextTheme = (dataset.theme || getSystemTheme()) === "dark" ? "light" : "dark";
  setSetting("theme", nextTheme === getSystemTheme() ? "" : nextTheme);
  applyTheme();
};
