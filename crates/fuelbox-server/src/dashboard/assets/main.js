// Keeps the page up to date, and answers its controls.

import { SignInNeeded, forgetToken, get, hasToken, keepToken } from "./api.js";
import { duration, megabytes } from "./format.js";
import * as views from "./views.js";

const PAGE_ROWS = 25;
const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const filter = byId("filter");

let chosen = Object.fromEntries(new FormData(filter));
/** The last id of each page of the history before the one that is shown. */
let pages = [];
let lastShown = null;
const problems = new Map();
const drawnFrom = new Map();

/** Redraws a part only if its data changed, so that focus, selection and scrolling last. */
function draw(id, data, view) {
  const json = JSON.stringify(data);
  if (drawnFrom.get(id) !== json) byId(id).replaceChildren(...[view(data)].flat());
  drawnFrom.set(id, json);
}

function report(source, error) {
  if (error instanceof SignInNeeded) {
    byId("refused").hidden = !hasToken();
    byId("sign-out").hidden = main.hidden = true;
    byId("sign-in").hidden = false;
    byId("token").focus();
    problems.clear();
  } else {
    problems.set(source, error?.message);
  }
  byId("problem").textContent = [...new Set(problems.values())].filter(Boolean).join(" ");
  byId("problem").hidden = !byId("problem").textContent;
}

/**
 * Calls `fetch` and then `show`, again and again while the page is in view. A slow answer makes the pause longer,
 * so a large store is not kept busy. Returns a function that starts over at once.
 */
function poll(pause, fetch, show) {
  let timer;
  let round = 0;
  return async function again() {
    const [own, started] = [++round, performance.now()];
    clearTimeout(timer);
    if (document.hidden || !byId("sign-in").hidden) return;
    try {
      const data = await fetch();
      if (own !== round) return;
      show(data);
      report(fetch, null);
    } catch (error) {
      if (own !== round) return;
      report(fetch, error);
    }
    timer = setTimeout(again, Math.max(pause, 4 * (performance.now() - started)));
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
  draw("running", status.executions, views.running);
}

function showAlerts(alerts) {
  const active = alerts.filter((alert) => alert.active).length;
  byId("alert-count").textContent = active ? `${active} active` : "";
  draw("alerts", alerts, views.alerts);
}

async function fetchRecorded() {
  const [newest, stats, records, charts] = await Promise.all([
    get("v1/executions", { limit: 1 }),
    get("v1/stats", chosen),
    get("v1/executions", { ...chosen, limit: PAGE_ROWS + 1, before: pages.at(-1) }),
    get(`dashboard/charts/${-60 * new Date().getTimezoneOffset()}`, chosen),
  ]);
  return { any: newest.length > 0, stats, records, charts };
}

function showRecorded({ any, stats, records, charts }) {
  byId("welcome").hidden = any;
  byId("recorded").hidden = !any;
  const token = hasToken() ? ' -H "Authorization: Bearer $FUELBOX_TOKEN"' : "";
  const url = new URL("v1/executions", location.href);
  draw("example", `curl ${url}${token} -d '{"code": "print(2 + 2)"}'`, (text) => text);

  draw("tiles", stats, views.tiles);
  draw("errors", stats.top_errors, views.errors);
  draw("programs", stats.top_code_hashes, (top) => views.programs(top, chooseProgram));

  byId("step").textContent = `per ${duration(charts.step_s * 1000)}`;
  for (const name of ["executions", "time", "fuel", "memory"]) {
    byId(`chart-${name}`).src = `data:image/svg+xml,${encodeURIComponent(charts[name])}`;
  }

  const page = records.slice(0, PAGE_ROWS);
  lastShown = page.at(-1)?.execution_id;
  byId("older").disabled = records.length <= PAGE_ROWS;
  byId("newer").disabled = pages.length === 0;
  draw("history", page, views.history);
}

const refreshStatus = poll(500, () => get("v1/status"), showStatus);
// On their own, since one of them may be that the store gives no other answer.
const refreshAlerts = poll(3000, () => get("v1/alerts"), showAlerts);
const refreshRecorded = poll(3000, fetchRecorded, showRecorded);

/** The address's fragment is the id of the execution to show, so that one can be linked to. */
async function showDetail() {
  const [dialog, fragment] = [byId("detail"), location.hash];
  if (!fragment) return dialog.close();
  try {
    const record = await get(`v1/executions/${encodeURIComponent(decodeURIComponent(fragment.slice(1)))}`);
    byId("detail-body").replaceChildren(...views.detail(record));
  } catch (error) {
    if (error instanceof SignInNeeded) return report(showDetail, error);
    byId("detail-body").replaceChildren(error.message);
  }
  if (location.hash === fragment && !dialog.open) dialog.showModal();
}

function turnTo(earlierPages) {
  pages = earlierPages;
  byId("older").disabled = true;
  refreshRecorded();
}

function chooseProgram(hash) {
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
  chosen = Object.fromEntries(new FormData(filter));
  turnTo([]);
};
filter.onchange = () => filter.requestSubmit();
// The fields are cleared after this event.
filter.onreset = () => void setTimeout(() => filter.requestSubmit());
byId("older").onclick = () => turnTo([...pages, lastShown]);
byId("newer").onclick = () => turnTo(pages.slice(0, -1));
byId("detail").onclose = () => history.replaceState(null, "", location.pathname);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepToken(byId("token").value);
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
