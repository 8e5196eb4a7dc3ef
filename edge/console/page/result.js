// The "Heard" and "Result" lines, which describe the current or the latest task.

import { RejectionError } from "./api_client.js";
import { getElement } from "./dom.js";

function showResult(text, { isWarning = false } = {}) {
  const result = getElement("result");
  result.textContent = text;
  result.classList.toggle("warning", isWarning);
}

function showEnd(event) {
  if (event.event === "arrived") {
    showResult("arrived");
  } else {
    showResult(`${event.event}: ${event.explanation}`, { isWarning: true });
  }
}

export function clearResult(text) {
  getElement("last-command").textContent = "-";
  showResult(text);
}

/** Show why a command or a joystick input did not reach the robot. */
export function showRequestError(error) {
  const cause = error instanceof RejectionError ? error.message : "no connection to the robot";
  showResult(`not sent: ${cause}; check the network, and try again`, { isWarning: true });
}

export function updateResult(event) {
  switch (event.event) {
    case "heard":
      getElement("last-command").textContent = `${event.command} (${event.source})`;
      if (event.command !== "stop") showResult("looking");
      break;
    case "target":
      showResult(`target seen, within ${event.uncertainty_m.toFixed(1)} m`);
      break;
    case "driving":
      showResult(`driving ${event.length_m.toFixed(1)} m`);
      break;
    case "turning":
      showResult("turning to find you");
      break;
    case "following":
      showResult("following you");
      break;
    case "reversing":
      showResult("backing up to see you");
      break;
    case "step_back":
      showResult(event.message, { isWarning: true });
      break;
    case "steering":
      clearResult("driving by hand");
      break;
    case "stopped":
      // This one ends the previous task, and can come after the new one's start.
      if (event.reason !== "new_command") showEnd(event);
      break;
    case "arrived":
    case "refused":
      showEnd(event);
      break;
  }
}
