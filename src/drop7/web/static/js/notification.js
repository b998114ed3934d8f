// The notices at the bottom of the window. Every unhandled rejection is reported here.

import { $ } from "./dom.js";
import { ConnectionError, isAbortError, ServerError, UserError } from "./errors.js";
import { formatSentence } from "./format.js";
import { storageEvents } from "./state/storage.js";

export function hideNotification() {
  $("notification").hidden = true;
}

$("notification-dismiss").onclick = hideNotification;
$("notification-retry").onclick = () => dispatchEvent(new HashChangeEvent("hashchange"));
$("storage-dismiss").onclick = () => ($("storage-notice").hidden = true);
storageEvents.addEventListener("failure", () => ($("storage-notice").hidden = false), {
  once: true,
});

addEventListener("unhandledrejection", (event) => {
  const error = event.reason;
  // The connection has its own notice, which disappears on reconnection.
  if (isAbortError(error) || error instanceof ConnectionError) return event.preventDefault();
  $("notification").hidden = false;
  $("notification-text").textContent = formatSentence(error.message);
  $("notification-retry").hidden = error instanceof UserError;
  if (error instanceof UserError || error instanceof ServerError) event.preventDefault();
});
