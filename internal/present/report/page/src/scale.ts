import { roundStep } from "./arithmetic";
import { brief } from "./words";

/** An axis of values. The chart library gets only heights from 0 to 1, since its own scales fail on values such as 1e-30. */
export interface Scale {
  heightOf(value: number): number;
  ticks: number[];
  /** With the digits that tell the ticks apart, and some more. */
  words(value: number, moreDigits?: number): string;
}

export interface Unit {
  size: number;
  name: string;
}

const MOST_TICKS = 6;

/** Returns how many digits tell apart the values between these. */
export function digitsBetween(low: number, high: number): number {
  const size = Math.max(Math.abs(low), Math.abs(high));
  return high > low ? Math.min(Math.max(Math.ceil(Math.log10(size / (high - low))), 0) + 3, 15) : 6;
}

function roundTicks(low: number, high: number, leastStep = 0): number[] {
  const step = roundStep(Math.max(high / MOST_TICKS - low / MOST_TICKS, leastStep));
  const ticks = Array.from({ length: MOST_TICKS + 1 }, (_, i) => (Math.ceil(low / step) + i) * step).filter((tick) => tick <= high);
  return ticks.length > 0 ? [...new Set(ticks)] : [low];
}

export function scaleOf(low: number, high: number, isLogarithmic: boolean, unit: Unit = { size: 1, name: "" }): Scale {
  // Halves, since the difference of two large values may be no number.
  const place = isLogarithmic ? Math.log10 : (value: number) => value / 2;
  const [from, to] = [place(low), place(high)];
  const digits = digitsBetween(low, high);
  const decades = isLogarithmic && to - from >= 2;
  return {
    heightOf: (value) => (to > from ? (place(value) - from) / (to - from) : 0.5),
    ticks: decades
      ? roundTicks(from, to, 1).map((exponent) => Number(`1e${exponent}`))
      : roundTicks(low / unit.size, high / unit.size).map((tick) => tick * unit.size),
    words: (value, moreDigits = 0) => `${brief(value / unit.size, digits + moreDigits)} ${unit.name}`.trim(),
  };
}
