// The client of the HTTP API. Every request ends in one of five ways:
//
// - its result;
// - an AbortError, once its `signal` is aborted, even if the response has arrived;
// - a UserError with the server's message, for status 4xx;
// - a ServerError, for status 5xx or after its timeout;
// - a ConnectionError, if the server has stopped or fails a probe while the request is pending.

import { isOffline, probeServer, setOffline, waitUntilOnline } from "./connection.js";
import { ConnectionError, ServerError, UserError } from "./errors.js";

const PROBE_INTERVAL_MS = 1500;
const DEFAULT_TIMEOUT_MS = 30_000;
const TIMEOUTS_MS = { analysis: 300_000 }; // a policy is compiled on first use

/** Aborts its `signal` if the server fails a probe, or sends nothing for `timeoutMs`. */
class Watchdog {
  #controller = new AbortController();
  #timeoutMs;
  #timers = [];
  signal = this.#controller.signal;

  constructor(timeoutMs) {
    this.#timeoutMs = timeoutMs;
    this.restartTimers();
  }

  restartTimers() {
    this.stopTimers();
    const message = `The server did not finish a request in ${this.#timeoutMs / 1000} s.`;
    const abortOnTimeout = () => this.#controller.abort(new ServerError(message));
    const abortIfOffline = async () => {
      if (!(await probeServer())) this.#controller.abort(new ConnectionError());
    };
    this.#timers = [
      setTimeout(abortOnTimeout, this.#timeoutMs),
      setInterval(abortIfOffline, PROBE_INTERVAL_MS),
    ];
  }

  stopTimers() {
    for (const timer of this.#timers) clearTimeout(timer);
  }
}

async function createResponseError(response) {
  const { status } = response;
  if (status === 503) return new ConnectionError();
  if (status >= 500) return new ServerError(`The server failed (${status}); see its terminal.`);
  // The server's body limit responds in plain text, which does not state the limit.
  if (status === 413) return new UserError("a request may have at most 32 MB");
  const body = await response.json().catch(() => null);
  return new UserError(body?.detail ?? `the server refused the request (${status})`);
}

/** Send a request, and return `readBody(response, watchdog)`. */
async function sendRequest(path, body, signal, readBody) {
  signal.throwIfAborted();
  if (isOffline()) throw new ConnectionError();
  const watchdog = new Watchdog(TIMEOUTS_MS[path] ?? DEFAULT_TIMEOUT_MS);
  const anySignal = AbortSignal.any([signal, watchdog.signal]);
  const postOptions = { method: "POST", headers: { "Content-Type": "application/json" } };
  const options = body ? { ...postOptions, body: JSON.stringify(body) } : {};
  try {
    const response = await fetch(`api/${path}`, { ...options, signal: anySignal });
    if (!response.ok) throw await createResponseError(response);
    const result = await readBody(response, watchdog);
    anySignal.throwIfAborted();
    return result;
  } catch (error) {
    signal.throwIfAborted();
    const cause = watchdog.signal.reason ?? error;
    // The Fetch API reports every network failure as a TypeError.
    if (!(cause instanceof ConnectionError || cause instanceof TypeError)) throw cause;
    setOffline();
    throw new ConnectionError("The server is not responding.", { cause });
  } finally {
    watchdog.stopTimers();
  }
}

/** POST `body` to `api/<path>`, or GET it if `body` is null, and return the parsed response. */
export const fetchJson = (path, body, signal) =>
  sendRequest(path, body, signal, (response) => response.json());

/** Read a JSON Lines response: pass each `progress` to `onProgress`, and return the `result`. */
export const fetchStream = (path, body, onProgress, signal) =>
  sendRequest(path, body, signal, async (response, watchdog) => {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let partialLine = "";
    for (let chunk; !(chunk = await reader.read()).done;) {
      signal.throwIfAborted();
      watchdog.restartTimers();
      const lines = (partialLine + chunk.value).split("\n");
      partialLine = lines.pop();
      for (const { progress, result, detail } of lines.map((line) => JSON.parse(line))) {
        if (detail) throw new ServerError(detail);
        if (result) return result;
        if (progress) onProgress(progress);
      }
    }
    throw new ConnectionError();
  });

/**
 * Return the result of `sendAttempt()`, repeating it after each reconnection. Use it for what a
 * section displays, and never for the user's moves, which must not take effect late.
 */
export async function retryWhileOffline(sendAttempt) {
  for (;;) {
    try {
      return await sendAttempt();
    } catch (error) {
      if (!(error instanceof ConnectionError)) throw error;
      await waitUntilOnline();
    }
  }
}
