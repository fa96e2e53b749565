// Keeps the page up to date, and handles its controls.

import { SignInNeeded, forgetToken, get, hasToken, storeToken } from "./api.js";
import { duration, megabytes } from "./format.js";
import * as views from "./views.js";

const PAGE_ROWS = 25;
const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const filter = byId("filter");

let activeFilter = Object.fromEntries(new FormData(filter));
/** The last execution id of each history page before the current one. */
let pageCursors = [];
let lastShownId = null;
const errorsBySource = new Map();
/** The JSON of the data that each element was last rendered from, by the element's id. */
const renderedJson = new Map();

/** Renders an element again only if its data changed, which preserves focus, selection and scroll position. */
function render(id, data, view) {
  const json = JSON.stringify(data);
  if (renderedJson.get(id) !== json) byId(id).replaceChildren(...[view(data)].flat());
  renderedJson.set(id, json);
}

/** Shows the latest error from `source`, or clears it if `error` is null. A 401 brings up the sign-in form instead. */
function setError(source, error) {
  if (error instanceof SignInNeeded) {
    byId("refused").hidden = !hasToken();
    byId("sign-out").hidden = true;
    main.hidden = true;
    byId("sign-in").hidden = false;
    byId("token").focus();
    errorsBySource.clear();
  } else {
    errorsBySource.set(source, error?.message);
  }
  byId("problem").textContent = [...new Set(errorsBySource.values())].filter(Boolean).join(" ");
  byId("problem").hidden = !byId("problem").textContent;
}

/**
 * Returns a function that starts polling, or restarts it at once. Each round calls `load` and passes the result to
 * `show`, for as long as the page is visible. A slow response lengthens the pause, so a large store is not kept busy.
 */
function poll(pauseMs, load, show) {
  let timer;
  let latestRound = 0;
  return async function runRound() {
    const round = ++latestRound;
    const started = performance.now();
    clearTimeout(timer);
    if (document.hidden || !byId("sign-in").hidden) return;
    try {
      const data = await load();
      // A restart during the request makes its result stale.
      if (round !== latestRound) return;
      show(data);
      setError(load, null);
    } catch (error) {
      if (round !== latestRound) return;
      setError(load, error);
    }
    timer = setTimeout(runRound, Math.max(pauseMs, 4 * (performance.now() - started)));
  };
}

function showStatus(status) {
  main.hidden = false;
  byId("sign-out").hidden = !hasToken();
  byId("server").textContent = `version ${status.version} · policy ${status.policy}`;
  byId("load").textContent = [
    `${status.running} of ${status.jobs} jobs`,
    `${status.queued} queued`,
    `${status.sessions} of ${status.max_sessions} sessions`,
    `${megabytes(status.reserved_memory_mb)} of ${megabytes(status.total_memory_mb)} reserved`,
  ].join(" · ");
  render("running", status.executions, views.running);
}

function showAlerts(alerts) {
  const active = alerts.filter((alert) => alert.active).length;
  byId("alert-count").textContent = active ? `${active} active` : "";
  render("alerts", alerts, views.alerts);
}

async function fetchRecorded() {
  const [newest, stats, records, charts] = await Promise.all([
    get("v1/executions", { limit: 1 }),
    get("v1/stats", activeFilter),
    get("v1/executions", { ...activeFilter, limit: PAGE_ROWS + 1, before: pageCursors.at(-1) }),
    get(`dashboard/charts/${-60 * new Date().getTimezoneOffset()}`, activeFilter),
  ]);
  return { any: newest.length > 0, stats, records, charts };
}

function showRecorded({ any, stats, records, charts }) {
  byId("welcome").hidden = any;
  byId("recorded").hidden = !any;
  const token = hasToken() ? ' -H "Authorization: Bearer $FUELBOX_TOKEN"' : "";
  const url = new URL("v1/executions", location.href);
  render("example", `curl ${url}${token} -d '{"code": "print(2 + 2)"}'`, (text) => text);

  render("tiles", stats, views.tiles);
  render("errors", stats.top_errors, views.errors);
  render("programs", stats.top_code_hashes, (top) => views.programs(top, filterByProgram));

  byId("step").textContent = `per ${duration(charts.step_s * 1000)}`;
  for (const name of ["executions", "time", "fuel", "memory"]) {
    byId(`chart-${name}`).src = `data:image/svg+xml,${encodeURIComponent(charts[name])}`;
  }

  const page = records.slice(0, PAGE_ROWS);
  lastShownId = page.at(-1)?.execution_id;
  byId("older").disabled = records.length <= PAGE_ROWS;
  byId("newer").disabled = pageCursors.length === 0;
  render("history", page, views.history);
}

const refreshStatus = poll(500, () => get("v1/status"), showStatus);
// Alerts are polled separately, because one of them may say that the store is down, when all other queries fail.
const refreshAlerts = poll(3000, () => get("v1/alerts"), showAlerts);
const refreshRecorded = poll(3000, fetchRecorded, showRecorded);

/** Shows the execution whose id is in the URL's fragment. Keeping the id there makes each execution linkable. */
async function showDetail() {
  const dialog = byId("detail");
  const fragment = location.hash;
  if (!fragment) return dialog.close();
  try {
    const record = await get(`v1/executions/${encodeURIComponent(decodeURIComponent(fragment.slice(1)))}`);
    byId("detail-body").replaceChildren(...views.detail(record));
  } catch (error) {
    if (error instanceof SignInNeeded) return setError(showDetail, error);
    byId("detail-body").replaceChildren(error.message);
  }
  if (location.hash === fragment && !dialog.open) dialog.showModal();
}

function goToPage(cursors) {
  pageCursors = cursors;
  byId("older").disabled = true;
  refreshRecorded();
}

function filterByProgram(hash) {
  filter.elements.code_hash.value = hash;
  filter.requestSubmit();
}

function refresh() {
  refreshStatus();
  refreshAlerts();
  refreshRecorded();
}

filter.onsubmit = (event) => {
  event.preventDefault();
  activeFilter = Object.fromEntries(new FormData(filter));
  goToPage([]);
};
filter.onchange = () => filter.requestSubmit();
// The browser clears the fields only after this event, so the submit has to wait for that.
filter.onreset = () => void setTimeout(() => filter.requestSubmit());
byId("older").onclick = () => goToPage([...pageCursors, lastShownId]);
byId("newer").onclick = () => goToPage(pageCursors.slice(0, -1));
byId("detail").onclose = () => history.replaceState(null, "", location.pathname);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  storeToken(byId("token").value);
  byId("token").value = "";
  byId("sign-in").hidden = true;
  refresh();
  showDetail();
};
byId("sign-out").onclick = () => {
  forgetToken();
  location.reload();
};
window.onhashchange = showDetail;
document.onvisibilitychange = refresh;

refresh();
showDetail();
