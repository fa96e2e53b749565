// Turns the server's answers into elements. Every string becomes a text node, and never markup.

import { count, duration, fuel, megabytes, moment, percent } from "./format.js";

const NEAR_LIMIT = 0.8;
const MAX_SOURCE_LINES = 2000;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return made;
}

const empty = (text) => element("p", { className: "empty" }, text);
const badge = (text, className) => element("span", { className: `badge ${className}` }, text);
const code = (text) => element("code", {}, text);
const link = (id, text) => element("a", { href: `#${encodeURIComponent(id)}` }, text);
const plain = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const tones = { SUCCESS: "good", FAILURE: "bad", CRASH: "bad", CANCELLED: "muted" };
const status = (name) => badge(name, tones[name] ?? "warn");
const errorText = (row) => [row.error_type, row.error_message].filter(Boolean).join(": ");

/** Each column is a heading, a class, and a function from a row to its cell. */
function table(rows, columns, whenEmpty) {
  if (rows.length === 0) return empty(whenEmpty);
  const head = element("tr", {}, columns.map(([heading, className]) => element("th", { className }, heading)));
  const cells = (row) => columns.map(([, className, cell]) => element("td", { className }, cell(row)));
  const body = rows.map((row) => element("tr", {}, cells(row)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, body));
}

/** An amount, and how much of its limit that is. */
function gauge(used, limit, format) {
  const limited = typeof limit === "number" && limit > 0;
  const value = limited ? used / limit : 0;
  const bar = element("progress", { value, className: value >= NEAR_LIMIT ? "warn" : "" });
  return [format(used), element("small", {}, limited ? ` of ${format(limit)}` : ""), bar];
}

export function running(executions) {
  const columns = [
    ["Execution", "clip", (row) => row.label ?? code(row.code_hash.slice(0, 10))],
    ["Policy", "clip", (row) => row.policy],
    ["Time", "", (row) => gauge(row.wall_ms, row.limits.timeout_s * 1000, duration)],
    ["Fuel", "", (row) => gauge(row.fuel, row.limits.fuel, fuel)],
    ["Memory", "", (row) => gauge(row.memory_used_mb, row.limits.memory_mb, megabytes)],
  ];
  return table(executions, columns, "Nothing is running.");
}

export function alerts(all) {
  const one = (alert) => {
    const example = alert.execution_id && [" · ", link(alert.execution_id, "example")];
    const when = element("small", {}, `${alert.rule} · since ${moment(alert.started_at)}`, example);
    const state = alert.active ? badge("ACTIVE", "bad") : badge("ENDED", "muted");
    return element("div", { className: "alert" }, state, element("div", { className: "wrap" }, alert.message, "\n", when));
  };
  return element("div", {}, all.length ? all.map(one) : empty("No alerts. Recurring failures and near misses appear here."));
}

export function tiles(stats) {
  const tile = (name, value, note) =>
    element("div", { className: "card" }, element("small", {}, name), element("strong", {}, value), element("small", {}, note));
  const spread = (name, of, format) =>
    tile(`Median ${name}`, of ? format(of.p50) : "–", of ? `p95 ${format(of.p95)} · p99 ${format(of.p99)}` : "");
  const { SUCCESS: succeeded = 0, FAILURE: failed = 0 } = stats.by_status;
  const stopped = stats.executions - succeeded - failed;
  const rate = stats.success_rate === null ? "–" : percent(stats.success_rate);
  return [
    tile("Executions", count(stats.executions), `${count(succeeded)} succeeded`),
    tile("Success rate", rate, `${count(failed)} failed · ${count(stopped)} stopped`),
    spread("wall time", stats.execution_time_ms, duration),
    spread("fuel", stats.fuel, fuel),
    spread("memory", stats.memory_used_mb, megabytes),
  ];
}

export function errors(top) {
  const columns = [
    ["Error", "fill", (row) => element("span", { title: errorText(row) }, errorText(row))],
    ["Count", "number", (row) => count(row.executions)],
  ];
  return table(top, columns, "No errors.");
}

/** `choose` is called with a code hash that was clicked. */
export function programs(top, choose) {
  const chooser = ({ code_hash: hash }) =>
    element("button", { className: "link", title: "Show only this program", onclick: () => choose(hash) }, code(hash.slice(0, 16)));
  const columns = [
    ["Code hash", "fill", chooser],
    ["Runs", "number", (row) => count(row.executions)],
    ["Total fuel", "number", (row) => fuel(row.total_fuel)],
    ["Total time", "number", (row) => duration(row.total_time_ms)],
  ];
  return table(top, columns, "No programs.");
}

export function history(records) {
  const pairs = (metadata) => Object.entries(metadata).map(([key, value]) => `${key}=${plain(value)}`).join(" ");
  const columns = [
    ["Started", "", (row) => link(row.execution_id, moment(row.timestamp))],
    ["Status", "", (row) => status(row.status)],
    ["Label", "clip", (row) => row.label?.slice(0, 100)],
    ["Code hash", "", (row) => code(row.code_hash.slice(0, 10))],
    ["Time", "number", (row) => duration(row.execution_time_ms)],
    ["Fuel", "number", (row) => fuel(row.fuel)],
    ["Memory", "number", (row) => megabytes(row.memory_used_mb)],
    ["Error", "fill", (row) => errorText(row).slice(0, 300)],
    ["Metadata", "clip muted", (row) => pairs(row.metadata).slice(0, 100)],
  ];
  return table(records, columns, "No execution matches this filter. Try a longer period.");
}

function facts(entries) {
  const known = entries.filter(([, value]) => value !== null && value !== "");
  return element("dl", {}, known.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, plain(value))]));
}

function source(text, culprit) {
  const lines = text.trimEnd().split(/\r?\n/);
  const item = (line, index) => element("li", { className: index + 1 === culprit ? "culprit" : "" }, line || " ");
  const rest = lines.length > MAX_SOURCE_LINES ? `… and ${count(lines.length - MAX_SOURCE_LINES)} more lines` : null;
  return element("pre", { className: "source" }, element("ol", {}, lines.slice(0, MAX_SOURCE_LINES).map(item)), rest);
}

export function detail(record) {
  const section = (heading, content) => [element("h3", {}, heading), content];
  const used = (name, ...amount) => element("div", {}, element("small", {}, name), element("div", {}, gauge(...amount)));
  const gauges = [
    used("Wall time", record.execution_time_ms, record.timeout_s * 1000, duration),
    used("Fuel", record.fuel, record.fuel_limit, fuel),
    used("Memory", record.memory_used_mb, record.memory_mb, megabytes),
    used("Disk", record.disk_used_mb, record.disk_limit_mb, megabytes),
  ];
  const where = record.error_line ? ` at line ${record.error_line}` : "";
  const metadata = Object.entries(record.metadata);
  const unstored = element("p", { className: "muted" }, "The source is stored only under a policy with audit = true.");
  const terms = facts([
    ["Started", moment(record.timestamp)],
    ["Label", record.label],
    ["Exit code", record.exit_code],
    ["Policy", record.policy],
    ["Runtime", [record.runtime, record.image].filter(Boolean).join(", image ")],
    ["Session", record.session_id],
    ["Seed", record.seed],
    ["From the cache", record.cached ? "yes" : null],
    ["Code hash", record.code_hash],
    ["Runtime id", record.runtime_id],
  ]);
  return [
    element("h2", {}, status(record.status), code(record.execution_id)),
    element("div", { className: "gauges" }, gauges),
    ...(record.error_type ? section(`Error${where}`, element("pre", {}, errorText(record))) : []),
    ...section("Source", record.code === null ? unstored : source(record.code, record.error_line)),
    ...(metadata.length ? section("Metadata", facts(metadata)) : []),
    ...section("Details", terms),
  ];
}
