// Whether the server responds. While it does not, it is polled and a notice is shown.

import { sleep } from "./tasks.js";

const PROBE_TIMEOUT_MS = 4000;
const POLL_INTERVAL_MS = 500;
let reconnection = null;

export const isOffline = () => reconnection !== null;

/** Return whether the server answers a trivial request within `PROBE_TIMEOUT_MS`. */
export async function probeServer() {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), PROBE_TIMEOUT_MS);
  try {
    return (await fetch("icon.svg", { method: "HEAD", signal: controller.signal })).ok;
  } catch {
    return false;
  } finally {
    clearTimeout(timer);
  }
}

async function pollServer() {
  document.body.dataset.connection = "offline";
  do await sleep(POLL_INTERVAL_MS);
  while (!(await probeServer()));
  document.body.dataset.connection = "online";
  reconnection = null;
}

export function setOffline() {
  reconnection ??= pollServer();
}

export const waitUntilOnline = () => reconnection;
