// The top-down map, centered on the robot. Positions are [x, y] in meters in the odometry frame.

import { drawDisc, drawPolyline } from "./canvas.js";

// The map shows at least this far from the robot, and zooms out to show the goal and the people.
const MIN_VIEW_RADIUS_M = 3.5;
const MAX_VIEW_RADIUS_M = 8;
const VIEW_MARGIN_M = 0.5;
const MAX_PATH_POINTS = 2000;
const MIN_PATH_STEP_M = 0.02;
const GRID_LINE_WIDTH_M = 0.02;
const PATH_LINE_WIDTH_M = 0.05;
const GOAL_RADIUS_M = 0.08;
const OBSTACLE_RADIUS_M = 0.05;
const PERSON_RADIUS_M = 0.2;
// A person's line ends where they will be after this long.
const VELOCITY_LINE_DURATION_S = 1;
// An arrowhead in the robot's own frame.
const ROBOT_OUTLINE_M = [[0.3, 0], [-0.17, 0.17], [-0.08, 0], [-0.17, -0.17]];

/** Return a color of console.css, which the legend uses too. */
function getColor(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}-color`);
}

export class FloorMap {
  goal = null;
  uncertaintyM = 0;
  #path = [];
  #canvas;

  constructor(canvas) {
    this.#canvas = canvas;
  }

  clearTrip() {
    this.goal = null;
    this.uncertaintyM = 0;
    this.#path = [];
  }

  clear() {
    this.clearTrip();
    this.#canvas.getContext("2d").reset();
  }

  /** Extend the path and redraw. `pose` is [x, y, heading in radians], or null if unknown. */
  showState({ pose, people, tracks = [], obstacles = [], planned_path: plannedPath = [] }) {
    if (!pose) return this.clear();
    this.#extendPath(pose);
    const context = this.#canvas.getContext("2d");
    context.reset();
    const viewRadiusM = this.#setTransform(context, pose, this.goal ? [this.goal, ...people] : people);

    drawGrid(context, pose, viewRadiusM);
    context.lineWidth = PATH_LINE_WIDTH_M;
    const obstacleColor = getColor("obstacle");
    for (const position of obstacles) drawDisc(context, position, OBSTACLE_RADIUS_M, obstacleColor);
    if (this.goal) {
      drawDisc(context, this.goal, this.uncertaintyM, getColor("uncertainty"));
      drawDisc(context, this.goal, GOAL_RADIUS_M, getColor("goal"));
    }
    drawPolyline(context, plannedPath, getColor("plan"));
    drawPolyline(context, this.#path, getColor("path"));
    for (const position of people) drawDisc(context, position, PERSON_RADIUS_M, getColor("person"));
    for (const track of tracks) drawVelocity(context, track);
    drawRobot(context, pose);
  }

  /** Make the context draw in meters, with x up the page and y to the left. Returns the radius. */
  #setTransform(context, [x, y], positions) {
    const offsetsM = positions.flatMap(([otherX, otherY]) => [otherX - x, otherY - y]);
    const requiredRadiusM = Math.max(0, ...offsetsM.map(Math.abs)) + VIEW_MARGIN_M;
    // Whole meters, so that the scale does not change with each step of a person.
    const radiusM = Math.min(
      MAX_VIEW_RADIUS_M,
      MIN_VIEW_RADIUS_M + Math.max(0, Math.ceil(requiredRadiusM - MIN_VIEW_RADIUS_M)),
    );
    const { width, height } = this.#canvas;
    const scale = height / (2 * radiusM);
    context.setTransform(0, -scale, -scale, 0, width / 2 + y * scale, height / 2 + x * scale);
    return radiusM;
  }

  #extendPath([x, y]) {
    const lastPoint = this.#path.at(-1);
    if (!lastPoint || Math.hypot(x - lastPoint[0], y - lastPoint[1]) > MIN_PATH_STEP_M) {
      this.#path = [...this.#path.slice(-MAX_PATH_POINTS), [x, y]];
    }
  }
}

function drawGrid(context, [centerX, centerY], viewRadiusM) {
  context.lineWidth = GRID_LINE_WIDTH_M;
  const color = getColor("grid");
  // The canvas is wider than it is high.
  const reachM = Math.ceil(2 * viewRadiusM);
  for (let offsetM = -reachM; offsetM <= reachM; offsetM++) {
    const x = Math.round(centerX) + offsetM;
    const y = Math.round(centerY) + offsetM;
    drawPolyline(context, [[x, centerY - reachM], [x, centerY + reachM]], color);
    drawPolyline(context, [[centerX - reachM, y], [centerX + reachM, y]], color);
  }
}

function drawVelocity(context, { position, velocity }) {
  const end = position.map((value, axis) => value + velocity[axis] * VELOCITY_LINE_DURATION_S);
  drawPolyline(context, [position, end], getColor("person"));
}

function drawRobot(context, [x, y, headingRad]) {
  context.translate(x, y);
  context.rotate(headingRad);
  context.fillStyle = getColor("robot");
  drawPolyline(context, ROBOT_OUTLINE_M, "transparent");
  context.fill();
}
