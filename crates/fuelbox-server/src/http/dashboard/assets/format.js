// Formats numbers and times for people to read.

const MINUTE_MS = 60 * 1000;
const HOUR_MS = 60 * MINUTE_MS;

const short = (number) => number.toLocaleString("en", number < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const count = (number) => number.toLocaleString("en");
export const megabytes = (mb) => (mb < 1024 ? `${short(Math.round(mb * 100) / 100)} MB` : `${short(mb / 1024)} GB`);
export const dateTime = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
// The share is rounded down, so that a success rate shows as 100% only if nothing failed.
export const percent = (share) => `${Math.floor(share * 1000) / 10}%`;

export function duration(ms) {
  if (ms >= 2 * HOUR_MS) return `${short(ms / HOUR_MS)} h`;
  if (ms >= 2 * MINUTE_MS) return `${short(ms / MINUTE_MS)} min`;
  if (ms >= 1000) return `${short(ms / 1000)} s`;
  return `${short(ms)} ms`;
}

export function fuel(amount) {
  const [scale, unit] = [[1e12, " T"], [1e9, " G"], [1e6, " M"], [1e3, " k"]].find(([scale]) => amount >= scale) ?? [1, ""];
  return short(amount / scale) + unit;
}
