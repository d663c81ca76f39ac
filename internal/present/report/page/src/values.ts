import { isNumber, type Quantity } from "./quantities";
import type { Run } from "./run";

/** The records that have a quantity, in time order, and their values. */
export interface Values {
  records: Uint32Array;
  values: Float64Array;
}

export function valuesOf(run: Run, quantity: Quantity): Values {
  const [records, values] = [new Uint32Array(run.count), new Float64Array(run.count)];
  const mayHave = run.statements.map(({ channel }) => channel !== "hpclog");
  let count = 0;
  for (let record = 0; record < records.length; record++) {
    const word = mayHave[run.statementOf[record]] ? quantity.valueIn(run.texts[record]) : undefined;
    if (word === undefined || !isNumber.test(word)) continue;
    records[count] = record;
    values[count++] = Number(word) || Number(word.replace(/d/i, "e")); // Fortran writes 1.0D+00
  }
  return { records: records.slice(0, count), values: values.slice(0, count) };
}

export function where({ records, values }: Values, holds: (record: number, value: number) => boolean): Values {
  const kept = { records: new Uint32Array(records.length), values: new Float64Array(records.length) };
  let count = 0;
  for (let i = 0; i < records.length; i++) {
    if (!holds(records[i], values[i])) continue;
    kept.records[count] = records[i];
    kept.values[count++] = values[i];
  }
  return { records: kept.records.subarray(0, count), values: kept.values.subarray(0, count) };
}

export interface Summary {
  finite: Values;
  /** The records whose value is NaN or infinite. */
  broken: Uint32Array;
  /** Places in finite, or -1. */
  lowest: number;
  highest: number;
}

export function summarize(all: Values): Summary {
  const isClean = all.values.every(Number.isFinite);
  const finite = isClean ? all : where(all, (_, value) => Number.isFinite(value));
  const broken = isClean ? new Uint32Array() : where(all, (_, value) => !Number.isFinite(value)).records;
  const { values } = finite;
  let [lowest, highest] = values.length > 0 ? [0, 0] : [-1, -1];
  for (let i = 0; i < values.length; i++) {
    if (values[i] < values[lowest]) lowest = i;
    if (values[i] > values[highest]) highest = i;
  }
  return { finite, broken, lowest, highest };
}
