// Cancellation and ordering of asynchronous tasks.

export const sleep = (durationMs) => new Promise((resolve) => setTimeout(resolve, durationMs));

/** A task that supersedes its previous run. Aborting a request also cancels it on the server. */
export class LatestTask {
  #controller = new AbortController();

  /** Abort the previous run, and return the AbortSignal of a new one. */
  restart() {
    this.cancel();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }

  cancel() {
    this.#controller.abort();
  }
}

/** Runs commands one at a time. A failure discards the rest, which assumed its success. */
export class CommandQueue {
  #tail = Promise.resolve();
  #task = new LatestTask();
  #signal = this.#task.restart();
  pendingCount = 0;

  /** Run `command(signal)` after all earlier commands, and return its result. */
  addCommand(command) {
    const signal = this.#signal;
    const runCommand = async () => {
      try {
        signal.throwIfAborted();
        return await command(signal);
      } catch (error) {
        if (!signal.aborted) this.cancelCommands();
        throw error;
      } finally {
        this.pendingCount -= 1;
      }
    };
    this.pendingCount += 1;
    const result = this.#tail.then(runCommand);
    this.#tail = result.catch(() => {});
    return result.then(); // a new promise, so that a rejection still counts as unhandled
  }

  /** Abort the running command and discard the queued ones. */
  cancelCommands() {
    this.#signal = this.#task.restart();
  }
}
