// Small helpers that the other modules share.

export function getElement(id) {
  return document.getElementById(id);
}

/** Create an element and set its properties. Text is set by `textContent`, never as HTML. */
export function createElement(tagName, properties) {
  return Object.assign(document.createElement(tagName), properties);
}

/** Show `text` in an element, or hide the element if `text` is empty. */
export function showNotice(id, text) {
  const element = getElement(id);
  element.textContent = text;
  element.hidden = !text;
}

export function waitMilliseconds(durationMs) {
  return new Promise((resolve) => setTimeout(resolve, durationMs));
}
