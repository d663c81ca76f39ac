/** What index.go says about the run. Times are microseconds since began, on one clock. Sets of ranks are text, such as 0,4-7. */
export interface Index {
  /** Microseconds since 1970. */
  began: number;
  span: number;
  /** 1 more than the highest rank, whether that has a log or not. */
  size: number;
  /** Those that have a log, in order. */
  ranks: Rank[];
  /** The child is a place in children, or -1 for the rank itself. */
  origins: [rank: number, thread: number, child: number][];
  /** The workers and helpers of ranks. A name is such as "worker 4711". */
  children: { name: string; command: string }[];
  gaps: Gap[];
  /** How many records of the logs are not this run's. */
  others: number;
  /** The ranks that the verdict names. */
  marked: { kind: string; isBlamed: boolean; ranks: string }[];
  odd: string;
  untraced: string;
  /** The ranks that have rows of their own when most have not. */
  pinned: number[];
  /** The one to show first is at the start. */
  quantities: Quantity[];
  /** The size of each, in seconds or bytes. */
  units: Record<string, number>;
  /** One for each chart of use and of allocations, in the page's order. */
  plots: Plot[];
}

/** What the numbers at one place of a statement measure. */
export interface Quantity {
  /** What the blocks call it. */
  id: number;
  name: string;
  channel: string;
  /** That of its first value, or empty. */
  unit: string;
  /** Only if records are left out, and the logs stayed as they were while they were read. Each group of ranks has on the page the records with its extremes, and its first and last. */
  totals?: [firstRank: number, lastRank: number, values: number, notFinite: number][];
}

export interface Plot {
  unit: "" | "B" | "B/s";
  /** Each value holds for one step. */
  curves: { name: string; from: number; to: number; step: number; values: number[] }[];
}

export interface Rank {
  rank: number;
  host: string;
  first: number;
  last: number;
  /** How far its host's clock is ahead. */
  ahead: number;
  /** Only if its log lacks records from before this time. */
  wholeSince?: number;
  /** The MPI calls that never returned. */
  waits?: [from: number, to: number][];
  /** Only if some of its records are left out. */
  overview?: Overview;
}

/** All records of a rank, in bins. Each string has a digit for each bin. */
export interface Overview {
  from: number;
  width: number;
  /** 1 more than the highest level, or 0 without records. */
  worst: string;
  /** In tenths of the time. */
  inMPI: string;
}

/** Records that are left out. */
export interface Gap {
  rank: number;
  /** Empty if they may be of any. */
  channel: string;
  worst: number;
  records: number;
  from: number;
  to: number;
  /** The next record of that rank and channel in the order of the blocks, or -1. */
  before: number;
}
