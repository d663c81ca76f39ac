export const levelNames = ["trace", "debug", "info", "warn", "error", "fatal"];
export const WARN = 3;
export const ERROR = 4;

export const comma = (n: number): string => n.toLocaleString("en-US");

export const plural = (n: number, word: string): string => `${comma(n)} ${word}${n === 1 ? "" : "s"}`;

/** Words for a time since the start of the run, with the digits that a step of so many microseconds needs. */
export function elapsed(micros: number, step = 1): string {
  const decimals = Math.min(Math.max(6 - Math.floor(Math.log10(step)), 0), 6);
  const rounded = Number((Math.max(micros, 0) / 1e6).toFixed(decimals));
  const seconds = (rounded % 60).toFixed(decimals);
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  if (hours + minutes === 0) return `${seconds}s`;
  return `${hours > 0 ? `${hours}h` : ""}${minutes}m${step >= 60e6 ? "" : `${seconds}s`}`;
}

/** A time as the logs write it. */
export function clockTime(microsSince1970: number): string {
  const fraction = String(microsSince1970 % 1e6).padStart(6, "0");
  return `${new Date(Math.floor(microsSince1970 / 1000)).toISOString().slice(0, 19)}.${fraction}Z`;
}

/** A number in few characters. */
export function brief(value: number, digits: number): string {
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  return size !== 0 && (size < 1e-3 || size >= 1e6) ? rounded.toExponential() : String(rounded);
}
