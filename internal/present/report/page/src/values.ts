import type { Quantity } from "./index";
import type { Run } from "./run";

/** Numbers in time order. Each has an owner, such as a rank, and a record or -1. */
export interface Values {
  times: Float64Array;
  values: Float64Array;
  owners: Int32Array;
  records: Int32Array;
}

export const valuesFor = (count: number): Values => ({
  times: new Float64Array(count),
  values: new Float64Array(count),
  owners: new Int32Array(count),
  records: new Int32Array(count).fill(-1),
});

/** Reads a number as package numbers does. Fortran writes 1.0D+00, 0.1+100 and ****, and Go 1m2.5s. */
function parse(word: string, units: Record<string, number>): number {
  const plain = Number(word);
  if (!Number.isNaN(plain) || /^[-+]?nan\b|^\*/i.test(word)) return plain;
  const sign = word.startsWith("-") ? -1 : 1;
  if (/^[-+]?inf/i.test(word)) return sign * Infinity;
  let sum = 0;
  for (const [, digits, exponent = "0", unit] of word.matchAll(/([\d.]+)(?:(?:[ed]|(?=[-+]))([-+]?\d+))? ?(\p{L}*)/giu)) {
    sum += Number(`${digits}e${exponent}`) * (units[unit] ?? 1);
  }
  return sign * sum;
}

export function valuesOf(run: Run, { id }: Quantity): Values {
  const [records, values]: number[][] = [[], []];
  run.eachWord(id, (record, word) => {
    records.push(record);
    values.push(parse(word, run.index.units));
  });
  const all = { ...valuesFor(records.length), records: Int32Array.from(records), values: Float64Array.from(values) };
  for (let at = 0; at < records.length; at++) {
    all.times[at] = run.times[records[at]];
    all.owners[at] = run.rankOf(records[at]);
  }
  return sortedBy(all, all.records);
}

function atPlaces(all: Values, places: ArrayLike<number>): Values {
  const kept = valuesFor(places.length);
  for (const key of ["times", "values", "owners", "records"] as const) {
    const [from, to] = [all[key], kept[key]];
    for (let at = 0; at < places.length; at++) to[at] = from[places[at]];
  }
  return kept;
}

export function sortedBy(all: Values, keys: Int32Array | Float64Array): Values {
  if (keys.every((key, at) => at === 0 || keys[at - 1] <= key)) return all;
  return atPlaces(
    all,
    Array.from(keys.keys()).sort((a, b) => keys[a] - keys[b]),
  );
}

/** Returns the values at the places that hold. */
export function where(all: Values, holds: (at: number) => boolean): Values {
  const places = new Uint32Array(all.times.length);
  let count = 0;
  for (let at = 0; at < places.length; at++) if (holds(at)) places[count++] = at;
  return count === places.length ? all : atPlaces(all, places.subarray(0, count));
}

/** The places are -1 if there is no such value. Of equal values, the first counts. */
export interface Summary {
  notFinite: number;
  firstNotFinite: number;
  lowest: number;
  highest: number;
}

export function summarize({ values }: Values): Summary {
  const summary = { notFinite: 0, firstNotFinite: -1, lowest: -1, highest: -1 };
  for (let at = 0; at < values.length; at++) {
    if (!Number.isFinite(values[at])) {
      if (summary.notFinite++ === 0) summary.firstNotFinite = at;
      continue;
    }
    if (summary.lowest < 0 || values[at] < values[summary.lowest]) summary.lowest = at;
    if (summary.highest < 0 || values[at] > values[summary.highest]) summary.highest = at;
  }
  return summary;
}
