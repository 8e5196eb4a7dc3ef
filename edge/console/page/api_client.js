// The client of the HTTP API, which docs/console.md describes.

const CONNECT_TIMEOUT_MS = 5000;
// A browser allows six connections to a host, so a request that hangs must give its own back.
const REQUEST_TIMEOUT_MS = 3000;
// The server sends a state ten times a second, so a longer gap means a lost connection.
const STREAM_TIMEOUT_MS = 1500;
const MESSAGE_PREFIX = "data: ";
const MESSAGE_SEPARATOR = "\n\n";

export const HTTP_UNAUTHORIZED = 401;
export const HTTP_TOO_MANY_REQUESTS = 429;

/** The server answered with an error. `message` is the server's explanation. */
export class RejectionError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

let streamController = new AbortController();
let lastStateTimeS = 0;

/** Send a request, by default with the stored token. Throws RejectionError if it is rejected. */
export async function fetchEndpoint(
  endpoint,
  { token = localStorage.token ?? "", timeoutMs = REQUEST_TIMEOUT_MS, ...options } = {},
) {
  const response = await fetch(`api/${endpoint}`, {
    signal: AbortSignal.timeout(timeoutMs),
    ...options,
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}` },
  });
  if (!response.ok) throw new RejectionError(response.status, await response.text());
  return response;
}

/** Post a JSON body. */
export function postRequest(endpoint, body) {
  // `keepalive` lets a stop or the joystick's release reach the robot while the page is closing.
  return fetchEndpoint(endpoint, { method: "POST", body: JSON.stringify(body), keepalive: true });
}

/** Post a request that moves the robot. `seen_s` lets the server reject it if it arrives late. */
export function postMotionRequest(endpoint, body) {
  return postRequest(endpoint, { ...body, seen_s: lastStateTimeS });
}

/** Call `onOpen`, then `onEvent` with each event, until the stream ends. Throws if it fails. */
export async function readEventStream({ onOpen, onEvent }) {
  // Not EventSource, which cannot send the Authorization header.
  const controller = new AbortController();
  streamController = controller;
  let timeoutId = setTimeout(() => controller.abort(), CONNECT_TIMEOUT_MS);
  const response = await fetchEndpoint("events", { signal: controller.signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  onOpen();
  let incompleteMessage = "";
  while (true) {
    const chunk = await reader.read();
    if (chunk.done) return;
    clearTimeout(timeoutId);
    timeoutId = setTimeout(() => controller.abort(), STREAM_TIMEOUT_MS);
    const messages = (incompleteMessage + chunk.value).split(MESSAGE_SEPARATOR);
    incompleteMessage = messages.pop();
    for (const message of messages) {
      const event = JSON.parse(message.slice(MESSAGE_PREFIX.length));
      if (event.event === "state") lastStateTimeS = event.time_s;
      onEvent(event);
    }
  }
}

export function closeEventStream() {
  streamController.abort();
}
