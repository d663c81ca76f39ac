import type { Index, Rank } from "./index";
import { Ranks } from "./ranks";

/** A row of the timeline, for one rank or several. */
export interface Lane {
  first: number;
  last: number;
  /** How many ranks it stands for, and those of them that have a log. */
  size: number;
  logged: Rank[];
  /** Whether it has room for a name. */
  isNamed: boolean;
  top: number;
  height: number;
  /** Why the verdict blames one of its ranks, and why else it names one. */
  blamed: string[];
  named: string[];
  hasOdd: boolean;
  /** How many of its ranks have no log or no tracing. */
  absent: number;
}

export interface Lanes {
  all: Lane[];
  height: number;
  /** The lanes of a rank: one, or two if it is pinned, or none if it is filtered out. */
  of: Map<number, number[]>;
}

const MOST_NAMED = 24;
const MOST_GROUPS = 72;
const NAMED_HEIGHT = 20;
const GROUPS_HEIGHT = 216;

/** Gives each rank a row. If there are too many, pinned ranks get one, and all share the rows of a picture below. */
export function lanesOf(index: Index, chosen: Ranks | undefined): Lanes {
  const shown = chosen?.below(index.size) ?? new Ranks([[0, index.size - 1]]);
  const lanes: Lanes = { all: [], height: 0, of: new Map() };
  const add = (first: number, last: number, size: number, isNamed: boolean, height: number) => {
    lanes.all.push({
      first,
      last,
      size,
      logged: [],
      isNamed,
      top: lanes.height,
      height,
      blamed: [],
      named: [],
      hasOdd: false,
      absent: size,
    });
    lanes.height += height + (isNamed ? 2 : 0);
  };
  const isDense = shown.size > MOST_NAMED;
  const pinned = isDense ? index.pinned.filter((rank) => shown.has(rank)) : [];
  for (const rank of pinned) add(rank, rank, 1, true, NAMED_HEIGHT - 2);
  if (pinned.length > 0) lanes.height += 8;
  const each = isDense ? Math.ceil(shown.size / MOST_GROUPS) : 1;
  const height = isDense ? Math.floor(GROUPS_HEIGHT / Math.ceil(shown.size / each)) : NAMED_HEIGHT - 2;
  for (let at = 0; at < shown.size; at += each) {
    const size = Math.min(each, shown.size - at);
    add(shown.at(at), shown.at(at + size - 1), size, !isDense, height);
  }

  const lanesFor = (rank: number) => {
    const position = shown.positionOf(rank);
    if (position < 0) return [];
    const own = pinned.length + Math.floor(position / each);
    return pinned.includes(rank) ? [pinned.indexOf(rank), own] : [own];
  };
  const [odd, untraced] = [Ranks.parse(index.odd), Ranks.parse(index.untraced)];
  for (const rank of index.ranks) {
    lanes.of.set(rank.rank, lanesFor(rank.rank));
    for (const lane of lanesFor(rank.rank).map((at) => lanes.all[at])) {
      lane.logged.push(rank);
      lane.hasOdd ||= odd.has(rank.rank);
      lane.absent -= Number(!untraced.has(rank.rank));
    }
  }
  for (const { kind, isBlamed, ranks: text } of index.marked) {
    const ranks = Ranks.parse(text);
    for (let position = 0; position < ranks.size; position++) {
      for (const at of lanesFor(ranks.at(position))) {
        const kinds = lanes.all[at][isBlamed ? "blamed" : "named"];
        if (!kinds.includes(kind)) kinds.push(kind);
      }
    }
  }
  return lanes;
}

export const nameOf = ({ first, last }: Lane): string => (first === last ? `rank ${first}` : `ranks ${first} to ${last}`);
