// Driving by hand: its mode, the joystick and the arrow keys. Outside the mode, neither responds.

import { postMotionRequest } from "./api_client.js";
import { getElement } from "./dom.js";
import { showRequestError } from "./result.js";
import { isStopPending } from "./stop.js";

const SEND_INTERVAL_MS = 80;
// Full deflection is reached at 80% of the joystick's radius.
const POINTER_GAIN = 1.25;
// At full deflection, as a percentage of the knob's own size.
const KNOB_TRAVEL_PERCENT = 140;
// The second tap of a double tap must not land on what has replaced the button.
const MODE_SWITCH_DELAY_MS = 500;
const PRIMARY_BUTTON = 0;
const ARROW_KEY_AXES = {
  ArrowUp: { speed: 1, turn: 0 },
  ArrowDown: { speed: -1, turn: 0 },
  ArrowLeft: { speed: 0, turn: 1 },
  ArrowRight: { speed: 0, turn: -1 },
};
const JOYSTICK_RELEASE_EVENTS = ["pointerup", "pointercancel", "lostpointercapture", "contextmenu"];
const WINDOW_RELEASE_EVENTS = ["blur", "pagehide", "visibilitychange"];

// { id, speed, turn } from a press until its release; otherwise null.
let session = null;
const pressedKeys = new Set();

/** Set both axes, each from -1 to 1. Positive is forward and left. */
function setAxes({ speed, turn }) {
  if (isStopPending()) return;
  const isNewSession = session === null;
  session = { id: session?.id ?? `${Math.random()}`, speed, turn };
  getElement("joystick-knob").style.translate =
    `${-turn * KNOB_TRAVEL_PERCENT}% ${-speed * KNOB_TRAVEL_PERCENT}%`;
  if (isNewSession) sendInput({ isReleased: false });
}

function sendInput({ isReleased }) {
  if (session === null) return;
  postMotionRequest("steer", {
    hold: session.id,
    speed: session.speed,
    turn: session.turn,
    released: isReleased,
    tag: getElement("mode-label").value.trim(),
  }).catch((error) => {
    if (!isReleased) showRequestError(error);
  });
}

export function releaseJoystick() {
  sendInput({ isReleased: true });
  session = null;
  pressedKeys.clear();
  showPressedKeys();
  getElement("joystick-knob").style.translate = "";
}

/** Convert a distance from the top or left edge to an axis value, which is 0 at the center. */
function convertOffsetToAxis(offsetPx, sizePx) {
  const deflection = POINTER_GAIN * (1 - (2 * offsetPx) / sizePx);
  return Math.max(-1, Math.min(1, deflection));
}

function followPointer(event) {
  const bounds = event.currentTarget.getBoundingClientRect();
  setAxes({
    speed: convertOffsetToAxis(event.clientY - bounds.top, bounds.height),
    turn: convertOffsetToAxis(event.clientX - bounds.left, bounds.width),
  });
}

function isManualMode() {
  return document.body.classList.contains("manual");
}

export function setManualMode(isEnabled) {
  releaseJoystick();
  document.body.classList.toggle("manual", isEnabled);
  document.body.classList.add("switching");
  setTimeout(() => document.body.classList.remove("switching"), MODE_SWITCH_DELAY_MS);
  getElement(isEnabled ? "joystick" : "enter-manual").focus({ preventScroll: true });
}

function showPressedKeys() {
  for (const key of document.querySelectorAll("[data-key]")) {
    key.classList.toggle("pressed", pressedKeys.has(key.dataset.key));
  }
}

/** Steer by the sum of the pressed keys, so that up and left together drive an arc. */
function followKeys() {
  if (pressedKeys.size === 0) return releaseJoystick();
  const axes = { speed: 0, turn: 0 };
  for (const key of pressedKeys) {
    axes.speed += ARROW_KEY_AXES[key].speed;
    axes.turn += ARROW_KEY_AXES[key].turn;
  }
  showPressedKeys();
  setAxes(axes);
}

function handleKeyDown(event) {
  // macOS sends no `keyup` for other keys while Command is held.
  if (event.metaKey) return releaseJoystick();
  if (!isManualMode() || !(event.key in ARROW_KEY_AXES) || event.target.matches("input")) return;
  event.preventDefault();
  // Auto-repeat must not start a new session after this one has been released.
  if (event.repeat) return;
  pressedKeys.add(event.key);
  followKeys();
}

export function initializeJoystick() {
  getElement("enter-manual").addEventListener("click", () => setManualMode(true));
  getElement("leave-manual").addEventListener("click", () => setManualMode(false));
  const joystick = getElement("joystick");
  joystick.addEventListener("pointerdown", (event) => {
    if (event.button !== PRIMARY_BUTTON) return;
    joystick.setPointerCapture(event.pointerId);
    followPointer(event);
  });
  joystick.addEventListener("pointermove", (event) => {
    if (session !== null && joystick.hasPointerCapture(event.pointerId)) followPointer(event);
  });
  window.addEventListener("keydown", handleKeyDown);
  window.addEventListener("keyup", (event) => {
    if (pressedKeys.delete(event.key)) followKeys();
  });
  for (const name of JOYSTICK_RELEASE_EVENTS) joystick.addEventListener(name, releaseJoystick);
  for (const name of WINDOW_RELEASE_EVENTS) window.addEventListener(name, releaseJoystick);
  // Rotating the screen moves the joystick under a finger that has not moved.
  screen.orientation.addEventListener("change", releaseJoystick);
  setInterval(() => sendInput({ isReleased: false }), SEND_INTERVAL_MS);
}
