// The page's entry point: buttons, event dispatch, polling and the state of the connection.

import {
  closeEventStream,
  fetchEndpoint,
  HTTP_TOO_MANY_REQUESTS,
  HTTP_UNAUTHORIZED,
  postMotionRequest,
  readEventStream,
} from "./api_client.js";
import { createElement, getElement, showNotice, waitMilliseconds } from "./dom.js";
import { scheduleHistoryRefresh } from "./history.js";
import { initializeJoystick, releaseJoystick, setManualMode } from "./joystick.js";
import { initializeLogin, isLoginShown, showLogin } from "./login.js";
import { FloorMap } from "./map.js";
import {
  hideTaskPanels,
  showClassification,
  showHealth,
  showThrow,
  showUnknownHealth,
} from "./panels.js";
import { clearResult, showRequestError, updateResult } from "./result.js";
import { initializeStop, isStopPending } from "./stop.js";

const RECONNECT_INTERVAL_MS = 200;
const PICTURE_INTERVAL_MS = 120;
const STATUS_INTERVAL_MS = 2000;
const RETRY_DELAY_MS = 1000;
const TASK_END_EVENTS = new Set(["arrived", "refused", "stopped"]);
// After these, the odometry frame may have a new origin.
const ODOMETRY_RESET_EVENTS = new Set(["base_lost", "base_ready"]);
const CONNECTION_LOST_MESSAGE =
  "No connection to the robot, which may still be moving. Retrying. " +
  "Check the network, and that the service runs.";
const TOO_MANY_VIEWERS_MESSAGE =
  "Too many pages and programs are watching this robot. Close one of them. STOP still works.";

const floorMap = new FloorMap(getElement("map"));
let isConnected = false;

function submitRequest(endpoint, body) {
  if (!isStopPending()) postMotionRequest(endpoint, body).catch(showRequestError);
}

function initializeCommandButtons() {
  for (const button of document.querySelectorAll("[data-command]")) {
    const command = button.dataset.command;
    button.addEventListener("click", () => submitRequest("command", { command }));
  }
}

function showState(state) {
  const isDrivenElsewhere = state.moving && state.doing === "waiting";
  getElement("phase").textContent = isDrivenElsewhere ? "moving" : state.doing;
  getElement("simulation-notice").hidden = !state.simulated;
  floorMap.showState(state);
}

function startTask() {
  floorMap.clearTrip();
  hideTaskPanels();
}

function handleEvent(event) {
  switch (event.event) {
    case "state":
      showState(event);
      return;
    case "heard":
      if (event.command !== "stop") startTask();
      break;
    case "steering":
      startTask();
      break;
    case "target":
      floorMap.uncertaintyM = event.uncertainty_m;
      break;
    case "throw":
      showThrow(event);
      break;
  }
  if (event.goal) floorMap.goal = event.goal;
  if (event.probabilities) showClassification(event);
  if (ODOMETRY_RESET_EVENTS.has(event.event)) floorMap.clearTrip();
  if (TASK_END_EVENTS.has(event.event)) scheduleHistoryRefresh();
  updateResult(event);
}

function setConnected(value) {
  isConnected = value;
  getElement("commands").disabled = !value;
  // Nothing on the page may outlast its connection. A new stream repeats the recent events.
  floorMap.clear();
  hideTaskPanels();
  clearResult(value ? "no command yet" : "unknown: not connected");
}

function handleStreamOpen() {
  setConnected(true);
  showNotice("connection-notice", "");
  scheduleHistoryRefresh();
  refreshStatus().catch(showUnknownHealth);
}

function handleConnectionLoss(error) {
  setConnected(false);
  getElement("phase").textContent = "not connected";
  releaseJoystick();
  showUnknownHealth();
  clearPicture();
  if (error?.status === HTTP_UNAUTHORIZED) {
    setManualMode(false);
    showNotice("connection-notice", "");
    showLogin();
  } else if (!document.hidden) {
    const isFull = error?.status === HTTP_TOO_MANY_REQUESTS;
    showNotice("connection-notice", isFull ? TOO_MANY_VIEWERS_MESSAGE : CONNECTION_LOST_MESSAGE);
  }
}

async function followEvents() {
  await readEventStream({ onOpen: handleStreamOpen, onEvent: handleEvent });
  handleConnectionLoss();
}

function clearPicture() {
  const picture = getElement("picture");
  picture.alt = isConnected ? "The camera gives no picture" : "Not connected";
  picture.removeAttribute("src");
}

async function refreshPicture() {
  if (!isConnected) return;
  const picture = getElement("picture");
  const previousUrl = picture.src;
  const response = await fetchEndpoint("picture");
  const jpeg = await response.blob();
  if (!isConnected) return;
  picture.src = URL.createObjectURL(jpeg);
  URL.revokeObjectURL(previousUrl);
  await picture.decode();
}

function showScenes(names) {
  getElement("scene-group").hidden = names.length === 0;
  const container = getElement("scenes");
  // Replacing a button between its press and its release would lose the click.
  if (container.textContent === names.join("")) return;
  const buttons = names.map((name) => {
    const button = createElement("button", { textContent: name });
    button.addEventListener("click", () => submitRequest("scene", { name }));
    return button;
  });
  container.replaceChildren(...buttons);
}

async function refreshStatus() {
  if (!isConnected) return;
  const response = await fetchEndpoint("status");
  const status = await response.json();
  if (!isConnected) return;
  showHealth(status);
  showScenes(status.scenes);
  for (const button of document.querySelectorAll("[data-command]")) {
    button.hidden = !status.commands.includes(button.dataset.command);
  }
}

/** Repeat `task` forever, except while the page is hidden or is asking for the token. */
async function repeatTask({ task, intervalMs, onError }) {
  while (true) {
    if (!document.hidden && !isLoginShown()) {
      try {
        await task();
      } catch (error) {
        onError(error);
        await waitMilliseconds(RETRY_DELAY_MS);
      }
    }
    await waitMilliseconds(intervalMs);
  }
}

initializeStop({ onStop: releaseJoystick });
initializeCommandButtons();
initializeJoystick();
// A browser allows six connections to a host across all its tabs. A hidden tab closes its
// stream, so that the stop button always finds a free one.
window.addEventListener("visibilitychange", () => {
  if (document.hidden) closeEventStream();
});
await initializeLogin();
repeatTask({ task: followEvents, intervalMs: RECONNECT_INTERVAL_MS, onError: handleConnectionLoss });
repeatTask({ task: refreshPicture, intervalMs: PICTURE_INTERVAL_MS, onError: clearPicture });
repeatTask({ task: refreshStatus, intervalMs: STATUS_INTERVAL_MS, onError: showUnknownHealth });
