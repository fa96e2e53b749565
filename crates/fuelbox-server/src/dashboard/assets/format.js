// Numbers and times, as people read them.

const short = (number) => number.toLocaleString("en", number < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const count = (number) => number.toLocaleString("en");
export const megabytes = (mb) => (mb < 1024 ? `${short(Math.round(mb * 100) / 100)} MB` : `${short(mb / 1024)} GB`);
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" });
// Rounded down, so that only no failure at all is 100%.
export const percent = (share) => `${Math.floor(share * 1000) / 10}%`;

export function duration(ms) {
  const [scale, unit] = ms >= 7.2e6 ? [3.6e6, "h"] : ms >= 1.2e5 ? [6e4, "min"] : ms >= 1e3 ? [1e3, "s"] : [1, "ms"];
  return `${short(ms / scale)} ${unit}`;
}

export function fuel(amount) {
  const [scale, unit] = [[1e12, " T"], [1e9, " G"], [1e6, " M"], [1e3, " k"]].find(([scale]) => amount >= scale) ?? [1, ""];
  return short(amount / scale) + unit;
}
