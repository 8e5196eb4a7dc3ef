// The panels for throws, classifications and health.

import { drawDisc, measureExtent } from "./canvas.js";
import { createElement, getElement } from "./dom.js";

const MAX_CLASS_ROWS = 5;
const FRAMES_SHOWN_BEFORE_RELEASE = 5;
const TRACK_MARGIN_PX = 15;
const BALL_RADIUS_PX = 6;
const HELD_BALL_COLOR = "#ffbe00";
const FLYING_BALL_COLOR = "#3cdc50";

function formatPercent(probability) {
  return `${Math.round(probability * 100)}%`;
}

/** Show a `throw` event. */
export function showThrow(event) {
  getElement("throw").hidden = false;
  const mistakePercent = formatPercent(event.mistake_probability);
  getElement("reaction").textContent =
    `${event.message}. Reaction: ${event.reaction}; mistake ${mistakePercent}.`;
  getElement("outcome-zones").replaceChildren(...event.outcome_probabilities.map(createZoneCell));
  getElement("intent-zones").replaceChildren(...event.intent_probabilities.map(createZoneCell));
  drawBallTrack(event.ball, event.throw_frame);
}

function createZoneCell(probability) {
  const cell = createElement("b", { textContent: formatPercent(probability) });
  // A more probable zone is greener.
  cell.style.background = `rgb(40, ${45 + 110 * probability}, 55)`;
  return cell;
}

/** Scale the track to fit the canvas. Each sample is [frame index, x, y] in image pixels. */
function drawBallTrack(allSamples, releaseFrameIndex) {
  const canvas = getElement("ball-track");
  const context = canvas.getContext("2d");
  const firstFrameIndex = releaseFrameIndex - FRAMES_SHOWN_BEFORE_RELEASE;
  const samples = allSamples.filter(([frameIndex]) => frameIndex >= firstFrameIndex);
  const positions = samples.map(([, x, y]) => [x, y]);
  const xExtent = measureExtent(positions, 0);
  const yExtent = measureExtent(positions, 1);
  // One pixel is added so that a track with no extent has a finite scale.
  const scale = Math.min(
    (canvas.width - 2 * TRACK_MARGIN_PX) / (xExtent.size + 1),
    (canvas.height - 2 * TRACK_MARGIN_PX) / (yExtent.size + 1),
  );
  context.reset();
  for (const [frameIndex, x, y] of samples) {
    const position = [
      canvas.width / 2 + (x - xExtent.center) * scale,
      TRACK_MARGIN_PX + (y - yExtent.minimum) * scale,
    ];
    const color = frameIndex > releaseFrameIndex ? FLYING_BALL_COLOR : HELD_BALL_COLOR;
    drawDisc(context, position, BALL_RADIUS_PX, color);
  }
}

/** Show the most probable classes of a `mode` or `strategy` event. */
export function showClassification(event) {
  getElement("classification").hidden = false;
  getElement("best-class").textContent = `${event.event}: ${event.best}`;
  const rows = Object.entries(event.probabilities)
    .sort(([, first], [, second]) => second - first)
    .slice(0, MAX_CLASS_ROWS)
    .map(([name, probability]) => {
      const row = createElement("label", { textContent: name });
      row.append(createElement("meter", { value: probability }));
      return row;
    });
  getElement("class-probabilities").replaceChildren(...rows);
}

/** Show the response of `GET /api/status`. */
export function showHealth(status) {
  const faults = Object.entries(status.faults).map(([name, message]) => `${name}: ${message}`);
  const warnings = [...faults, ...(status.throttling ?? [])];
  let summary = `${status.memory_mb} MB`;
  if (status.cpu_c) summary += `, ${status.cpu_c.toFixed(0)} °C`;
  if (warnings.length === 0) summary = `No faults. ${summary}`;
  getElement("health").replaceChildren(
    ...warnings.map((text) => createElement("li", { textContent: text, className: "warning" })),
    createElement("li", { textContent: summary }),
  );
}

/** Hide the results of earlier tasks. */
export function hideTaskPanels() {
  getElement("throw").hidden = true;
  getElement("classification").hidden = true;
}

export function showUnknownHealth() {
  const textContent = "Unknown: not connected.";
  getElement("health").replaceChildren(createElement("li", { textContent, className: "warning" }));
}
