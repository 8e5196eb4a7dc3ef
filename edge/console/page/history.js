// The table of past commands, which the robot reads from its field log.

import { fetchEndpoint } from "./api_client.js";
import { createElement, getElement, showNotice } from "./dom.js";

const HISTORY_TIMEOUT_MS = 60000;
// The log is written once a second.
const LOG_DELAY_MS = 1500;

let refreshTimeoutId;
let isRefreshing = false;

function createRow(command) {
  const row = createElement("tr");
  const link = { textContent: command.time, href: `report#${command.id}`, target: "_blank" };
  row.insertCell().append(createElement("a", link));
  const outcome = command.outcome.replaceAll("_", " ");
  for (const text of [command.command, outcome, `${command.distance_m.toFixed(1)} m`]) {
    row.insertCell().textContent = text;
  }
  row.insertCell().textContent = command.message;
  return row;
}

async function refreshHistory() {
  if (isRefreshing) return scheduleHistoryRefresh();
  isRefreshing = true;
  try {
    const response = await fetchEndpoint("history", { timeoutMs: HISTORY_TIMEOUT_MS });
    const commands = await response.json();
    getElement("history").replaceChildren(...commands.reverse().map(createRow));
    showNotice("history-notice", commands.length > 0 ? "" : "No commands yet.");
  } catch (error) {
    showNotice("history-notice", `No history: ${error.message}`);
  }
  isRefreshing = false;
}

/** Read the history again, once the latest events are in the log. */
export function scheduleHistoryRefresh() {
  clearTimeout(refreshTimeoutId);
  refreshTimeoutId = setTimeout(refreshHistory, LOG_DELAY_MS);
}
