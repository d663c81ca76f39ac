import type { Line } from "./chart";
import { colour } from "./dom";
import type { Run } from "./run";
import type { Values } from "./values";
import type { Span } from "./view";

const BINS = 300;
/** As many as page.css has colours that can be told apart. */
export const MOST_LINES = 8;

/** The times of a line's values. A bin has two, for its least and its greatest, so that no spike is lost. */
export const timesOf = ({ from, to }: Span): number[] =>
  Array.from({ length: 2 * BINS }, (_, i) => from + ((i + 0.5) * (to - from)) / (2 * BINS));

/** Calls each with the values of every bin that has some, as a range of places. */
function eachBin(run: Run, { records }: Values, { from, to }: Span, each: (bin: number, first: number, end: number) => void): void {
  for (let bin = 0, first = 0; bin < BINS; bin++) {
    const end = bin === BINS - 1 ? records.length : run.seek(records, from + ((bin + 1) * (to - from)) / BINS);
    if (end > first) each(bin, first, end);
    first = end;
  }
}

const emptyLine = (label: string, name: string): Line => ({ label, colour: colour(name), values: Array(2 * BINS).fill(null) });

export function linesOfRanks(run: Run, all: Values, span: Span, ranks: number[]): Line[] {
  const lines = ranks.map((rank, i) => emptyLine(`rank ${rank}`, `line${i}`));
  const lineOfOrigin = run.index.origins.map(([rank]) => ranks.indexOf(rank));
  const { records, values } = all;
  eachBin(run, all, span, (bin, first, end) => {
    const [least, greatest] = [ranks.map(() => -1), ranks.map(() => -1)];
    for (let i = first; i < end; i++) {
      const line = lineOfOrigin[run.originOf[records[i]]];
      if (line < 0) continue;
      if (least[line] < 0 || values[i] < values[least[line]]) least[line] = i;
      if (greatest[line] < 0 || values[i] > values[greatest[line]]) greatest[line] = i;
    }
    for (const [line, { values: points }] of lines.entries()) {
      const [earlier, later] = [Math.min(least[line], greatest[line]), Math.max(least[line], greatest[line])];
      if (earlier >= 0) points[2 * bin] = values[earlier];
      if (later > earlier) points[2 * bin + 1] = values[later];
    }
  });
  return lines;
}

/** Returns the highest, median and lowest value of all ranks. */
export function linesOfAll(run: Run, all: Values, span: Span): Line[] {
  const [highest, median, lowest] = [emptyLine("highest", "faint"), emptyLine("median", "text"), emptyLine("lowest", "faint")];
  eachBin(run, all, span, (bin, first, end) => {
    const sorted = all.values.slice(first, end).sort();
    highest.values[2 * bin] = sorted[sorted.length - 1];
    median.values[2 * bin] = sorted[sorted.length >> 1];
    lowest.values[2 * bin] = sorted[0];
  });
  return [highest, median, lowest];
}
