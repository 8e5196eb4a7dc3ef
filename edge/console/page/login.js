// Takes the token from the link or the form. A token is stored only after the robot accepts it.

import { fetchEndpoint, HTTP_UNAUTHORIZED } from "./api_client.js";
import { getElement, showNotice } from "./dom.js";

const WRONG_TOKEN_MESSAGE =
  "The robot rejected that token. Run `yonder console` on the robot, and copy the whole link.";

/** Store `token` if the robot accepts it, and otherwise say why not. Returns whether it did. */
async function submitToken(token) {
  try {
    await fetchEndpoint("status", { token });
  } catch (error) {
    const isWrong = error.status === HTTP_UNAUTHORIZED;
    const message = isWrong ? WRONG_TOKEN_MESSAGE : `Cannot check the token: ${error.message}`;
    showNotice("login-error", message);
    return false;
  }
  localStorage.token = token;
  showNotice("login-error", "");
  getElement("login").hidden = true;
  return true;
}

/** The link holds the token in its fragment, which a browser does not send to the server. */
async function submitTokenFromLink() {
  const token = location.hash.slice(1);
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  if (!(await submitToken(token))) getElement("token").value = token;
}

export function isLoginShown() {
  return !getElement("login").hidden;
}

export function showLogin() {
  getElement("login").hidden = false;
  if (localStorage.token) showNotice("login-error", WRONG_TOKEN_MESSAGE);
}

export async function initializeLogin() {
  window.addEventListener("hashchange", submitTokenFromLink);
  getElement("login").addEventListener("submit", (event) => {
    event.preventDefault();
    // The user may paste either the token or the whole link.
    submitToken(getElement("token").value.trim().split("#").pop());
  });
  await submitTokenFromLink();
}
