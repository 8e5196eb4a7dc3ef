// The STOP button and the Escape key. A stop is repeated until the robot confirms it.

import { postRequest } from "./api_client.js";
import { getElement, showNotice, waitMilliseconds } from "./dom.js";

const WARNING_DELAY_MS = 250;
const RETRY_INTERVAL_MS = 250;
// Unanswered requests each hold one of the browser's six connections to the robot.
const MAX_OPEN_REQUESTS = 3;
const WARNING = 'STOP has not reached the robot. Retrying. Say "stop", or switch the robot off.';

// The presses so far, and how many of them came before a request that the robot confirmed.
let pressCount = 0;
let confirmedPressCount = 0;
let openRequestCount = 0;

export function isStopPending() {
  return confirmedPressCount < pressCount;
}

async function sendStop() {
  const coveredPressCount = pressCount;
  openRequestCount++;
  try {
    await postRequest("stop", {});
    confirmedPressCount = Math.max(confirmedPressCount, coveredPressCount);
  } catch {
    // The warning below reports it.
  }
  openRequestCount--;
  showNotice("stop-warning", isStopPending() ? WARNING : "");
}

async function requestStop() {
  const pressNumber = ++pressCount;
  sendStop();
  await waitMilliseconds(WARNING_DELAY_MS);
  // A later press takes over the retries.
  while (isStopPending() && pressNumber === pressCount) {
    showNotice("stop-warning", WARNING);
    if (openRequestCount < MAX_OPEN_REQUESTS) sendStop();
    await waitMilliseconds(RETRY_INTERVAL_MS);
  }
}

/** `onStop` is called at each press. */
export function initializeStop({ onStop }) {
  function handlePress() {
    requestStop();
    onStop();
  }
  const button = getElement("stop");
  // `pointerdown` fires on the press, and `click` only on the release.
  button.addEventListener("pointerdown", handlePress);
  button.addEventListener("click", (event) => {
    const isFromKeyboard = event.detail === 0;
    if (isFromKeyboard) handlePress();
  });
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.repeat) handlePress();
  });
}
