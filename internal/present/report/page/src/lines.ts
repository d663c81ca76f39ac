import { bandOf } from "./band";
import type { Line, Picture } from "./chart";
import { outline } from "./points";
import type { Scale } from "./scale";
import { type Values, where } from "./values";
import type { Span } from "./view";

/** As many as theme.css has colours that can be told apart. */
const MOST_LINES = 8;
const MOST_ODD = 4;

export interface Owners {
  nameOf(owner: number): string;
  /** Those that get a line even among many. */
  pinned: number[];
}

/** Gives each owner a line. Many share a band and a median, and only those that stand out get a line. */
export function pictureOf(all: Values, span: Span, scale: Scale, { nameOf, pinned }: Owners): Picture {
  const present = new Set(all.owners);
  const lineOf = (owner: number, i: number): Line => {
    const own = where(all, (at) => all.owners[at] === owner);
    return { label: nameOf(owner), colour: `line${i}`, points: outline(own, span, scale) };
  };
  const linesOf = (owners: Iterable<number>) => [...owners].sort((a, b) => a - b).map(lineOf);
  if (present.size <= MOST_LINES) return { scale, lines: linesOf(present) };

  const { highest, median, lowest, odd } = bandOf(all, span, scale);
  const marked = where(all, (at) => scale.markOf(all.values[at]) !== undefined);
  const firstNotFinite = marked.owners.find((_, at) => !Number.isFinite(marked.values[at])) ?? Number.NaN;
  const notable = [...new Set([firstNotFinite, ...odd.slice(0, MOST_ODD), ...pinned])]
    .filter((owner) => present.has(owner))
    .slice(0, MOST_LINES);
  const lines: Line[] = [
    { label: "highest", colour: "faint", points: highest, role: "edge" },
    { label: "lowest", colour: "faint", points: lowest, role: "edge" },
    { label: "median", colour: "text", points: median, role: "middle" },
  ];
  const ofOthers = where(marked, (at) => !notable.includes(marked.owners[at]));
  const others =
    ofOthers.times.length > 0 ? [{ label: "marks of other ranks", colour: "error", points: outline(ofOthers, span, scale) }] : [];
  return { scale, lines: [...lines, ...linesOf(notable), ...others] };
}
