import { roundStep } from "./arithmetic";
import { brief } from "./words";

/** An axis of values. The chart library gets only heights from 0 to 1, since its own scales fail on values such as 1e-30. */
export interface Scale {
  /** That of a mark lies outside 0 to 1. */
  heightOf(value: number): number;
  /** Returns what to show for a value that has no place on the axis. */
  markOf(value: number): Mark | undefined;
  ticks: number[];
  /** With the digits that tell the ticks apart, and some more. */
  words(value: number, moreDigits?: number): string;
}

export const markHeights = { NaN: 1.24, "+∞": 1.12, "≤ 0": -0.12, "−∞": -0.24 };

export type Mark = keyof typeof markHeights;

function notFinite(value: number): Mark | undefined {
  if (Number.isFinite(value)) return undefined;
  return value > 0 ? "+∞" : value < 0 ? "−∞" : "NaN";
}

export interface Unit {
  size: number;
  name: string;
}

const MOST_TICKS = 6;
const FLAT_SHARE = 0.02;

/** Returns how many digits tell apart the values between these. */
function digitsBetween(low: number, high: number): number {
  const size = Math.max(Math.abs(low), Math.abs(high));
  return high > low ? Math.min(Math.max(Math.ceil(Math.log10(size / (high - low))), 0) + 3, 15) : 6;
}

function roundTicks(low: number, high: number, leastStep = 0): number[] {
  const step = roundStep(Math.max(high / MOST_TICKS - low / MOST_TICKS, leastStep));
  const ticks = Array.from({ length: MOST_TICKS + 1 }, (_, i) => (Math.ceil(low / step) + i) * step).filter((tick) => tick <= high);
  return ticks.length > 0 ? [...new Set(ticks)] : [low];
}

/** Returns the scale for some values. Unless the user has chosen, it is logarithmic if most would lie flat on the floor of a linear one. */
export function scaleFor(values: Float64Array, choice: string, unit?: Unit): Scale {
  let [low, lowAboveZero, high] = [Infinity, Infinity, -Infinity];
  const finite = values.filter(Number.isFinite);
  for (const value of finite) {
    [low, high] = [Math.min(low, value), Math.max(high, value)];
    if (value > 0) lowAboveZero = Math.min(lowAboveZero, value);
  }
  const flat = finite.filter((value) => value > 0 && value < FLAT_SHARE * high).length;
  const isLogarithmic = choice === "log" || (choice !== "linear" && low >= 0 && 2 * flat > finite.length);
  if (isLogarithmic) low = lowAboveZero;
  return low <= high ? scaleOf(low, high, isLogarithmic, unit) : { ...scaleOf(1, 1, isLogarithmic), ticks: [] };
}

export function scaleOf(low: number, high: number, isLogarithmic: boolean, unit: Unit = { size: 1, name: "" }): Scale {
  // Halves, since the difference of two large values may be no number.
  const place = isLogarithmic ? Math.log10 : (value: number) => value / 2;
  const [from, to] = [place(low), place(high)];
  const digits = digitsBetween(low, high);
  const decades = isLogarithmic && to - from >= 2;
  const markOf = (value: number) => notFinite(value) ?? (isLogarithmic && value <= 0 ? "≤ 0" : undefined);
  return {
    markOf,
    heightOf(value) {
      const mark = markOf(value);
      if (mark) return markHeights[mark];
      return to > from ? (place(value) - from) / (to - from) : 0.5;
    },
    ticks: decades
      ? roundTicks(from, to, 1).map((exponent) => Number(`1e${exponent}`))
      : roundTicks(low / unit.size, high / unit.size).map((tick) => tick * unit.size),
    words: (value, moreDigits = 0) => notFinite(value) ?? `${brief(value / unit.size, digits + moreDigits)} ${unit.name}`.trim(),
  };
}
