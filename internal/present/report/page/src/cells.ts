import type { Overview } from "./index";
import type { Lanes } from "./lanes";
import type { Run } from "./run";
import type { Span } from "./view";

/** For each cell, how much of it some stretches of time cover. Adding one takes the same time whatever its length. */
class Cover {
  private readonly changes: Float32Array;

  constructor(
    lanes: number,
    private readonly columns: number,
  ) {
    this.changes = new Float32Array(lanes * (columns + 2));
  }

  /** From and to are in columns, with fractions. */
  add(lane: number, from: number, to: number, weight = 1): void {
    if (to <= 0 || from >= this.columns) return;
    this.change(lane, Math.max(from, 0), weight);
    this.change(lane, Math.min(to, this.columns), -weight);
  }

  private change(lane: number, position: number, by: number): void {
    const column = Math.floor(position);
    const at = lane * (this.columns + 2) + column;
    this.changes[at] += by * (1 - (position - column));
    this.changes[at + 1] += by * (position - column);
  }

  lane(lane: number): Float32Array {
    let sum = 0;
    return this.changes.subarray(lane * (this.columns + 2), (lane + 1) * (this.columns + 2)).map((change) => {
      sum += change;
      return sum;
    });
  }
}

/** What happened in a lane during one column. */
export interface Cell {
  isAlive: boolean;
  /** From 0 without records to 1 for the busiest cell. */
  busy: number;
  /** The highest level, or -1. */
  worst: number;
  /** The share of the time, for the ranks whose calls are logged. */
  inMPI: number;
  hasMatch: boolean;
  /** Records are left out here, so the rest is from the coarser overview. */
  isRough: boolean;
  /** The logs may lack records here. */
  isUnknown: boolean;
}

/** Divides a span into columns, and sums up each lane's records in them. */
export function cellsOf(run: Run, lanes: Lanes, { from, to }: Span, columns: number, matches: Uint32Array | undefined): Cell[][] {
  const { times, took, originOf, statementOf, index } = run;
  const [count, scale] = [lanes.all.length, columns / (to - from)];
  const position = (time: number) => (time - from) * scale;
  const column = (time: number) => Math.min(Math.max(Math.floor(position(time)), 0), columns - 1);
  const lanesOfOrigin = index.origins.map(([rank]) => lanes.of.get(rank) ?? []);
  const levels = Uint8Array.from(run.statements, ({ level }) => level + 1);
  const records = new Uint32Array(count * columns);
  const [worst, roughWorst, matched] = [0, 0, 0].map(() => new Uint8Array(count * columns));
  const [alive, inMPI, roughInMPI, leftOut, lost] = [0, 0, 0, 0, 0].map(() => new Cover(count, columns));
  const usesMPI = new Uint8Array(index.origins.length);

  for (let i = 0; i < times.length; i++) {
    const time = times[i];
    if (took[i] > 0) usesMPI[originOf[i]] = 1;
    if (time < from || time - took[i] > to) continue;
    const own = lanesOfOrigin[originOf[i]];
    for (let k = 0; k < own.length; k++) {
      if (took[i] > 0) inMPI.add(own[k], position(time - took[i]), position(time));
      if (time > to) continue;
      const cell = own[k] * columns + column(time);
      records[cell]++;
      worst[cell] = Math.max(worst[cell], levels[statementOf[i]]);
    }
  }
  for (const i of matches?.subarray(run.seek(matches, from), run.seek(matches, to + 1)) ?? []) {
    for (const lane of lanesOfOrigin[originOf[i]]) matched[lane * columns + column(times[i])] = 1;
  }
  for (const gap of index.gaps) {
    for (const lane of lanes.of.get(gap.rank) ?? []) leftOut.add(lane, Math.floor(position(gap.from)), Math.floor(position(gap.to)) + 1);
  }
  const addOverview = (lane: number, { from: start, width, worst, inMPI }: Overview) => {
    const end = Math.min(worst.length, (to - start) / width);
    for (let bin = Math.max(Math.floor((from - start) / width), 0); bin < end; bin++) {
      const [begins, level] = [start + bin * width, worst.charCodeAt(bin) - 48];
      roughInMPI.add(lane, position(begins), position(begins + width), (inMPI.charCodeAt(bin) - 47.5) / 10);
      for (let cell = lane * columns + column(begins), last = lane * columns + column(begins + width); cell <= last; cell++) {
        roughWorst[cell] = Math.max(roughWorst[cell], level);
      }
    }
  };

  const callers = new Set(index.origins.filter((_, origin) => usesMPI[origin]).map(([rank]) => rank));
  const busiest = Math.log1p(records.reduce((most, n) => Math.max(most, n), 1));
  return lanes.all.map(({ logged }, lane) => {
    for (const rank of logged) {
      alive.add(lane, position(rank.first), position(rank.last));
      if (rank.wholeSince) lost.add(lane, position(rank.first), position(rank.wholeSince));
      for (const [began, last] of rank.waits ?? []) inMPI.add(lane, position(began), position(last));
      if (rank.overview) addOverview(lane, rank.overview);
    }
    const inCalls = Math.max(logged.filter((rank) => callers.has(rank.rank) || rank.waits).length, 1);
    const overviews = Math.max(logged.filter((rank) => rank.overview).length, 1);
    const [alives, shares, roughShares, gaps, losses] = [alive, inMPI, roughInMPI, leftOut, lost].map((cover) => cover.lane(lane));
    return Array.from({ length: columns }, (_, at) => {
      const [cell, isRough] = [lane * columns + at, gaps[at] > 0.5];
      return {
        isAlive: alives[at] > 0.01,
        busy: isRough && roughWorst[cell] > 0 ? 0.5 : Math.log1p(records[cell]) / busiest,
        worst: Math.max(worst[cell], isRough ? roughWorst[cell] : 0) - 1,
        inMPI: Math.min(isRough ? roughShares[at] / overviews : shares[at] / inCalls, 1),
        hasMatch: matched[cell] === 1,
        isRough,
        isUnknown: losses[at] > 0.5,
      };
    });
  });
}
