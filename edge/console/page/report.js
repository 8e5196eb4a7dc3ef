// Replaces this page with the report. A plain link to it could not send the token.

import { fetchEndpoint } from "./api_client.js";
import { getElement, showNotice } from "./dom.js";

const REPORT_TIMEOUT_MS = 300000;

try {
  const response = await fetchEndpoint("report", { timeoutMs: REPORT_TIMEOUT_MS });
  const report = new DOMParser().parseFromString(await response.text(), "text/html");
  document.documentElement.replaceWith(report.documentElement);
  getElement(location.hash.slice(1))?.scrollIntoView();
} catch (error) {
  showNotice("report-notice", `No report: ${error.message}`);
}
