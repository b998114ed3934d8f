// The Analyse section: edit a position and show a policy's decision. The URL holds both.
//
// The editor's value is `{ position, draft }`. `position` may be illegal, as a step of an edit.
// `draft` is null, or the user's `text` with its parsed `position` once that is known. A valid
// draft is displayed instead of `position`, but replaces it only at the next edit of the board.

import { drawAnalysis } from "./analysis-table.js";
import { fetchJson, retryWhileOffline } from "./api.js";
import { fromStacks, markInvalidDisc, SIZE, toStacks } from "./board.js";
import { $, createPendingText } from "./dom.js";
import { UserError } from "./errors.js";
import { formatSentence } from "./format.js";
import { replaceRoute } from "./game-actions.js";
import {
  drawBoardNote,
  drawDecision,
  drawPosition,
  reportFullColumn,
  setPrompt,
} from "./game-view.js";
import { hideNotification } from "./notification.js";
import { createPickers, drawPickers, ERASER, getBrush } from "./pickers.js";
import { DEFAULT_POLICY, fetchDecision, selectPolicy } from "./policies.js";
import { markBoardAided } from "./state/games.js";
import { readTabValue, writeTabValue } from "./state/storage.js";
import { UndoableValue } from "./state/undoable-value.js";
import { LatestTask, sleep } from "./tasks.js";

const DEBOUNCE_MS = 250;
const OPENING = { board: "8888888".padStart(SIZE * SIZE, "0"), disc: 4, moves_to_rise: 5 };
const editor = new UndoableValue("analysis", { position: OPENING, draft: null });
const analysisTask = new LatestTask();
const textBox = $("notation");

const getPolicySpec = () => readTabValue("analysisPolicy") ?? DEFAULT_POLICY;
const getDisplayedPosition = ({ position, draft } = editor.value) => draft?.position ?? position;
const formatPosition = ({ board, disc, moves_to_rise }) => `${board} ${disc} ${moves_to_rise}`;

/** Invert `formatPosition`, for any board that the editor can hold. Returns null for other text. */
function parseEditorPosition(text) {
  const [, board, disc, movesToRise] = text.match(/^(\d{49}) ([1-7]) ([1-5])$/) ?? [];
  if (!board || fromStacks(toStacks(board)) !== board) return null;
  return { board, disc: Number(disc), moves_to_rise: Number(movesToRise) };
}

function drawEditor() {
  const [{ draft }, position] = [editor.value, getDisplayedPosition()];
  drawPosition(position);
  drawPickers(position);
  const text = draft?.text ?? formatPosition(position);
  if (textBox.value !== text) textBox.value = text;
  $("notation-error").hidden = true;
  $("analyse-undo").disabled = !editor.canUndo;
  $("analyse-redo").disabled = !editor.canRedo;
  replaceRoute("analyse", { position: formatPosition(position), policy: getPolicySpec() });
}

function drawResult(note, decision = null) {
  $("analysis").ariaBusy = false;
  $("analysis-note").textContent = note;
  drawAnalysis(decision);
}

/** Parse the draft on the server, and return whether it is a legal position. */
async function parseDraft(signal) {
  const { position, draft } = editor.value;
  const request = { text: draft.text, disc: position.disc, moves_to_rise: position.moves_to_rise };
  let [parsed, message] = [null, ""];
  try {
    parsed = await retryWhileOffline(() => fetchJson("position", request, signal));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    message = formatSentence(error.message);
  }
  editor.replaceValue(
    parsed && draft.isComplete
      ? { position: parsed, draft: null }
      : { position, draft: { text: draft.text, position: parsed } },
  );
  drawEditor();
  if (parsed) return true;
  $("notation-error").hidden = false;
  $("notation-error-text").textContent = message;
  drawBoardNote("The text below is not a legal position, so the board is unchanged.", true);
  drawResult("No values until the text is corrected or discarded.");
  return false;
}

function drawIllegalPosition(message) {
  drawBoardNote(formatSentence(message), true);
  const [, row, column] = message.match(/row (\d), column (\d)/) ?? [];
  if (row) markInvalidDisc(row - 1, column - 1);
  drawResult("Only a legal board has values.");
}

async function analysePosition(signal) {
  const [spec, position] = [getPolicySpec(), getDisplayedPosition()];
  const policy = await selectPolicy($("analyse-policy"), spec, signal);
  if (!policy) return drawResult(`The page does not offer the player “${spec}”. Pick another.`);
  try {
    const decision = await fetchDecision(formatPosition(position), spec, signal);
    markBoardAided(position.board, "analysis");
    drawDecision(decision, position.disc);
    drawResult(decision.unit ? `Values are ${decision.unit}.` : policy.about, decision);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    drawIllegalPosition(error.message);
  }
}

/** Draw the editor's value, and after `delayMs` parse any draft and analyse the position. */
async function updateSection(delayMs = 0) {
  const signal = analysisTask.restart();
  hideNotification();
  drawEditor();
  $("analysis").ariaBusy = true;
  $("analysis-note").replaceChildren(createPendingText("Thinking…"));
  try {
    if (delayMs) await sleep(delayMs);
    signal.throwIfAborted();
    if (!editor.value.draft || (await parseDraft(signal))) await analysePosition(signal);
  } catch (error) {
    if (!signal.aborted) drawResult("The analysis failed.");
    throw error;
  }
}

/** Apply `changes` to the displayed position. An invalid draft stays in the text box. */
function editPosition(changes) {
  const { draft } = editor.value;
  const position = { ...getDisplayedPosition(), ...changes };
  editor.pushValue({ position, draft: draft?.position ? null : draft });
  updateSection();
}

/** Apply the brush at `row`, or at the top of the stack if `row` is above it or omitted. */
function applyBrush(column, row = -1) {
  if (row >= SIZE) return; // the values under the board
  const stacks = toStacks(getDisplayedPosition().board);
  const [stack, height] = [stacks[column], SIZE - 1 - row];
  if (getBrush() === ERASER) stack.splice(Math.min(height, stack.length - 1), 1);
  else stack[Math.min(height, stack.length)] = getBrush();
  if (stack.length > SIZE) reportFullColumn(column);
  else editPosition({ board: fromStacks(stacks) });
}

/** Replace the position with `text` if it is valid. Otherwise it remains as a draft. */
function submitText(text) {
  if (!text.trim()) return;
  editor.pushValue({ position: getDisplayedPosition(), draft: { text, isComplete: true } });
  updateSection();
}

function undoEdit() {
  editor.undoStep();
  updateSection();
}

function redoEdit() {
  editor.redoStep();
  updateSection();
}

createPickers(editPosition);
textBox.oninput = () => {
  const { position, draft } = editor.value;
  const value = { position, draft: { text: textBox.value, position: draft?.position } };
  if (draft) editor.replaceValue(value);
  else editor.pushValue(value);
  updateSection(DEBOUNCE_MS);
};
textBox.onfocus = () => editor.value.draft || textBox.select();
textBox.onpaste = (event) => {
  if (textBox.selectionEnd - textBox.selectionStart < textBox.value.length) return;
  event.preventDefault();
  textBox.blur(); // so that the number keys edit the board again
  submitText(event.clipboardData.getData("text"));
};
$("notation-discard").onclick = () => {
  editor.pushValue({ position: editor.value.position, draft: null });
  updateSection();
};
$("analyse-undo").onclick = undoEdit;
$("analyse-redo").onclick = redoEdit;
$("analyse-clear").onclick = () => editPosition({ board: "0".repeat(SIZE * SIZE) });
$("analyse-policy").onchange = ({ target }) => {
  writeTabValue("analysisPolicy", target.value);
  updateSection();
};

export default {
  onEnter(query) {
    // These writes also detach the values from those of other tabs.
    writeTabValue("analysisPolicy", query.get("policy") ?? getPolicySpec());
    editor.replaceValue(editor.value);
    setPrompt("Pick a disc, then a cell or a column.");
    drawAnalysis(null);
    const text = query.get("position")?.trim();
    if (text && text !== formatPosition(getDisplayedPosition())) {
      const position = parseEditorPosition(text);
      if (!position) return submitText(text);
      editor.pushValue({ position, draft: null });
    }
    updateSection();
  },
  onLeave: () => analysisTask.cancel(),
  onColumnSelect: applyBrush,
  onPaste: submitText,
  keyHandlers: { u: undoEdit, r: redoEdit, "ctrl+z": undoEdit, "ctrl+shift+z": redoEdit },
};
