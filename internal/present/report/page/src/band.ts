import { BINS, eachBin, type Point, pointAt } from "./points";
import type { Scale } from "./scale";
import type { Values } from "./values";
import type { Span } from "./view";

/** Many owners at a glance. A line's point is NaN where the line breaks. */
export interface Band {
  highest: Point[];
  median: Point[];
  lowest: Point[];
  /** The owners whose values lie furthest from the median, if they stand out. */
  odd: number[];
}

/** Each bin costs a sort of all owners, so a large job has fewer bins. */
const MOST_SORTED = 3e6;

/** An owner is odd if it strays this share of the chart's height from the median, and this many times as far as most others do. */
const [ODD_HEIGHT, ODD_FACTOR] = [0.05, 3];

const quantile = (numbers: Float64Array, share: number): number => numbers.sort()[Math.floor(share * (numbers.length - 1) + 0.5)];

/** Returns the place of each owner's first value, and for each value that of its owner's next, or -1. */
function chains({ owners }: Values): { firsts: Int32Array; next: Int32Array } {
  const [firsts, next] = [new Map<number, number>(), new Int32Array(owners.length)];
  for (let at = owners.length - 1; at >= 0; at--) {
    next[at] = firsts.get(owners[at]) ?? -1;
    firsts.set(owners[at], at);
  }
  return { firsts: Int32Array.from(firsts.values()), next };
}

/** Owners do not log at the same moment, so each counts with its value that is nearest in time, if that is within about a step. */
export function bandOf(all: Values, span: Span, scale: Scale): Band {
  const { times, values } = all;
  const { firsts: current, next } = chains(all);
  const bins = Math.max(Math.min(Math.floor(MOST_SORTED / current.length), BINS), 20);
  const steps = times.map((time, at) => (next[at] < 0 ? Number.NaN : times[next[at]] - time)).filter((step) => step >= 0);
  const reach = Math.max(steps.length > 0 ? quantile(steps, 0.5) : Infinity, (span.to - span.from) / bins);
  const band: Band = { highest: [], median: [], lowest: [], odd: [] };
  const near = new Float64Array(current.length);
  let usual = Number.NaN;

  eachBin(all, span, bins, (first, end) => {
    const time = times[(first + end) >> 1];
    let [lowest, highest, present, drawn] = [-1, -1, 0, 0];
    const widen = (at: number) => {
      if (scale.markOf(values[at])) return false;
      if (lowest < 0 || values[at] < values[lowest]) lowest = at;
      if (highest < 0 || values[at] > values[highest]) highest = at;
      return true;
    };
    for (let at = first; at < end; at++) widen(at);
    for (let owner = 0; owner < current.length; owner++) {
      let at = current[owner];
      while (next[at] >= 0 && times[next[at]] - time <= time - times[at]) at = next[at];
      current[owner] = at;
      if (Math.abs(times[at] - time) > reach) continue;
      present++;
      if (widen(at)) near[drawn++] = values[at];
    }
    const point = (at: number): Point => (at < 0 ? { time, value: Number.NaN, record: -1 } : { ...pointAt(all, at), time });
    // A few owners tell nothing of the others. They only move the edge that they lie towards.
    const hasMost = 2 * present >= current.length;
    if (hasMost) {
      usual = 2 * drawn >= present ? quantile(near.subarray(0, drawn), 0.5) : Number.NaN;
      const middle = current.find((at) => values[at] === usual) ?? -1;
      band.median.push(point(middle));
    }
    if (hasMost || (highest >= 0 && !(values[highest] < usual))) band.highest.push(point(highest));
    if (hasMost || (lowest >= 0 && !(values[lowest] > usual))) band.lowest.push(point(lowest));
  });
  band.odd = oddOwners(all, band.median, scale);
  return band;
}

function oddOwners({ times, values, owners }: Values, line: Point[], scale: Scale): number[] {
  const median = line.map(({ time, value }) => ({ time, height: scale.heightOf(value) }));
  const strays = new Map<number, number>();
  for (let at = 0, after = 0; at < times.length && median.length > 0; at++) {
    while (after < median.length - 1 && median[after].time < times[at]) after++;
    const [a, b] = [median[Math.max(after - 1, 0)], median[after]];
    if (scale.markOf(values[at]) || scale.markOf(line[after].value) || scale.markOf(line[Math.max(after - 1, 0)].value)) continue;
    // All that lies between two points of the median is on its way.
    const height = scale.heightOf(values[at]);
    const distance = Math.max(height - Math.max(a.height, b.height), Math.min(a.height, b.height) - height, 0);
    if (!(distance <= (strays.get(owners[at]) ?? -1))) strays.set(owners[at], distance);
  }
  const least = Math.max(ODD_HEIGHT, ODD_FACTOR * quantile(Float64Array.from(strays.values()), 0.75));
  return [...strays]
    .filter(([, distance]) => distance > least)
    .sort((a, b) => b[1] - a[1])
    .map(([owner]) => owner);
}
