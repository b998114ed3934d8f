// Keep the second click of a double click from activating whatever the first put under the pointer.

const REPEAT_INTERVAL_MS = 600;
const REPEAT_RADIUS_PIXELS = 30;
let guardedClick = null;

function isRepeat({ timeStamp, clientX, clientY }) {
  if (!guardedClick || timeStamp - guardedClick.timeStamp > REPEAT_INTERVAL_MS) return false;
  const distance = Math.hypot(clientX - guardedClick.clientX, clientY - guardedClick.clientY);
  return distance <= REPEAT_RADIUS_PIXELS;
}

function handleClick(event) {
  if (!event.detail) return; // activated by the keyboard
  if (isRepeat(event)) {
    event.preventDefault();
    event.stopPropagation();
    guardedClick = event;
  } else {
    guardedClick = event.target.closest("[data-single-click] button, button[data-single-click]")
      ? event
      : null;
  }
  // A clicked button must not keep the focus, or Space would activate it again.
  event.target.closest("button")?.blur();
}

addEventListener("click", handleClick, { capture: true });
