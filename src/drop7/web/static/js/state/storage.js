// The owner of the page's state: JSON values in browser storage, under versioned keys.
//
// Nothing is cached, so a read always sees another tab's writes. Values that different tabs may
// write at the same time have separate keys, since localStorage has no transactions.

const KEY_PREFIX = "drop7.v2.";

/** The text of each value that storage refused, by full key. It lasts until the page is closed. */
const unsavedValues = new Map();

/** Fires "change" after another tab has written, and "failure" when storage refuses a write. */
export const storageEvents = new EventTarget();

/** Return the value at `fullKey` of the storage `areaName`, or null if missing or unreadable. */
export function readJson(areaName, fullKey) {
  try {
    return JSON.parse(unsavedValues.get(fullKey) ?? window[areaName].getItem(fullKey));
  } catch {
    return null;
  }
}

function writeJson(areaName, fullKey, value) {
  const text = JSON.stringify(value);
  try {
    if (value === null) window[areaName].removeItem(fullKey);
    else window[areaName].setItem(fullKey, text);
    unsavedValues.delete(fullKey);
    return true;
  } catch {
    unsavedValues.set(fullKey, text);
    storageEvents.dispatchEvent(new Event("failure"));
    return false;
  }
}

export const readValue = (key) => readJson("localStorage", KEY_PREFIX + key);

/** Store `value` for all tabs, or remove `key` if it is null. Returns whether it was persisted. */
export const writeValue = (key, value) => writeJson("localStorage", KEY_PREFIX + key, value);

/** Return this tab's value of `key`. A new tab starts with the value that any tab wrote last. */
export const readTabValue = (key) => readJson("sessionStorage", KEY_PREFIX + key) ?? readValue(key);

export function writeTabValue(key, value) {
  if (writeJson("sessionStorage", KEY_PREFIX + key, value)) writeValue(key, value);
}

/** Return the values of all keys that start with `prefix`. */
export function listValues(prefix) {
  const fullKeys = new Set(unsavedValues.keys());
  try {
    for (const fullKey of Object.keys(localStorage)) fullKeys.add(fullKey);
  } catch {
    // Storage is disabled, so only the unsaved values exist.
  }
  return [...fullKeys]
    .filter((fullKey) => fullKey.startsWith(KEY_PREFIX + prefix))
    .map((fullKey) => readJson("localStorage", fullKey))
    .filter((value) => value !== null);
}

const dispatchChange = () => storageEvents.dispatchEvent(new Event("change"));
addEventListener("storage", dispatchChange);
// A page in the back/forward cache receives no storage events.
addEventListener("pageshow", (event) => event.persisted && dispatchChange());
