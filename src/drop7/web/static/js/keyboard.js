// Dispatch key presses and pastes to the current section, unless the focused control needs them.

import { $ } from "./dom.js";
import { hideNotification } from "./notification.js";

const TEXT_FIELDS = "textarea, input:not([type=radio], [type=range])";

/** Return the name of a key for `keyHandlers`, such as "arrowleft", "3" or "ctrl+shift+z". */
function getKeyName({ key, code, ctrlKey, metaKey, shiftKey }) {
  if (ctrlKey || metaKey) return `ctrl+${shiftKey ? "shift+" : ""}${key.toLowerCase()}`;
  // On layouts such as AZERTY, the digit row gives digits only with Shift.
  return (!shiftKey && code.match(/^Digit(\d)$/)?.[1]) || key.toLowerCase();
}

function isHandledByTarget({ target, key }) {
  if ($("help").open || target.matches(`${TEXT_FIELDS}, select`)) return true;
  if (target.matches("input") || target.closest("#recent-games")) {
    if (/^(Arrow|Home|End|Page)/.test(key)) return true;
  }
  return key === " " && target.matches("button, summary");
}

export function addKeyboardListeners(getSection) {
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") hideNotification();
    if (!event.key || event.altKey || isHandledByTarget(event)) return;
    const [section, name] = [getSection(), getKeyName(event)];
    const handler = /^[1-7]$/.test(name)
      ? () => section.onColumnSelect?.(name - 1)
      : section.keyHandlers?.[name];
    if (!handler) return;
    event.preventDefault();
    if (!event.repeat || section.repeatableKeys?.includes(name)) handler();
  });

  addEventListener("paste", (event) => {
    if (event.target.matches(TEXT_FIELDS)) return;
    getSection().onPaste?.(event.clipboardData.getData("text"));
  });
}
