import { countWhile } from "./arithmetic";
import type { Scale } from "./scale";
import type { Values } from "./values";
import type { Span } from "./view";

export interface Point {
  time: number;
  value: number;
  /** Or -1. */
  record: number;
}

/** About a third of a chart's width in pixels. */
export const BINS = 400;

export const pointAt = ({ times, values, records }: Values, at: number): Point => ({
  time: times[at],
  value: values[at],
  record: records[at],
});

/** Calls each with the values of every bin that has some, as a range of places. */
export function eachBin({ times }: Values, { from, to }: Span, bins: number, each: (first: number, end: number) => void): void {
  for (let bin = 1, first = 0; bin <= bins; bin++) {
    const end = bin === bins ? times.length : countWhile(times.length, (at) => times[at] < from + (bin * (to - from)) / bins);
    if (end > first) each(first, end);
    first = end;
  }
}

/** Returns few points that draw as all would: the first, last, lowest and highest of each bin, and the first of each kind of mark. */
export function outline(own: Values, span: Span, scale: Scale): Point[] {
  const { values } = own;
  const points: Point[] = [];
  eachBin(own, span, BINS, (first, end) => {
    const marks = new Map<string, number>();
    let [lowest, highest] = [-1, -1];
    for (let at = first; at < end; at++) {
      const mark = scale.markOf(values[at]);
      if (mark && !marks.has(mark)) marks.set(mark, at);
      if (mark) continue;
      if (lowest < 0 || values[at] < values[lowest]) lowest = at;
      if (highest < 0 || values[at] > values[highest]) highest = at;
    }
    const places = new Set([first, lowest, highest, ...marks.values(), end - 1].filter((at) => at >= 0));
    for (const at of [...places].sort((a, b) => a - b)) points.push(pointAt(own, at));
  });
  return points;
}
