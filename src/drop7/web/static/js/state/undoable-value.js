// A stored value with undo and redo. Each tab has its own, and it survives a reload.

import { readTabValue, writeTabValue } from "./storage.js";

const MAX_UNDO_STEPS = 200;

export class UndoableValue {
  #key;
  #initialValue;

  constructor(key, initialValue) {
    [this.#key, this.#initialValue] = [key, initialValue];
  }

  #readHistory() {
    return readTabValue(this.#key) ?? { past: [], present: this.#initialValue, future: [] };
  }

  #writeHistory(past, present, future) {
    writeTabValue(this.#key, { past: past.slice(-MAX_UNDO_STEPS), present, future });
  }

  get value() {
    return this.#readHistory().present;
  }

  get canUndo() {
    return this.#readHistory().past.length > 0;
  }

  get canRedo() {
    return this.#readHistory().future.length > 0;
  }

  /** Set `value` as a new undo step, unless it equals the current value. */
  pushValue(value) {
    const { past, present } = this.#readHistory();
    if (JSON.stringify(value) === JSON.stringify(present)) return;
    this.#writeHistory([...past, present], value, []);
  }

  /** Set `value` within the current undo step. */
  replaceValue(value) {
    const { past, future } = this.#readHistory();
    this.#writeHistory(past, value, future);
  }

  undoStep() {
    const { past, present, future } = this.#readHistory();
    if (past.length) this.#writeHistory(past.slice(0, -1), past.at(-1), [present, ...future]);
  }

  redoStep() {
    const { past, present, future } = this.#readHistory();
    if (future.length) this.#writeHistory([...past, present], future[0], future.slice(1));
  }
}
