import { button, make, part } from "./dom";
import { type Lane, type Lanes, nameOf } from "./lanes";
import { comma } from "./words";

/** Pixels between the numbers beside a picture of many ranks. */
const LABEL_DISTANCE = 24;

function place<T extends HTMLElement>(element: T, { top, height }: Lane): T {
  Object.assign(element.style, { top: `${top}px`, height: `${height}px` });
  return element;
}

/** Returns the class and the words of what sets a lane apart. */
export function noteOf(lane: Lane): [kind: string, words: string] | undefined {
  for (const kind of ["blamed", "named"] as const) if (lane[kind].length > 0) return [kind, lane[kind].join(", ")];
  if (lane.size === 1 && lane.absent === 1) return ["absent", lane.logged.length > 0 ? "no trace" : "no log"];
  if (lane.hasOdd) return ["odd", "differs"];
  return lane.absent > 0 ? ["absent", `${comma(lane.absent)} without log or tracing`] : undefined;
}

/** Writes the names to the left of the lanes, and the marks to their right. */
export function showLabels(lanes: Lanes, choose: (lane: Lane) => void): void {
  const [names, notes]: HTMLElement[][] = [[], []];
  let free = 0;
  for (const lane of lanes.all) {
    const [kind = "", words = ""] = noteOf(lane) ?? [];
    if (lane.isNamed) {
      const name = button(kind, () => choose(lane), "r", make("span", "wide", "ank "), String(lane.first));
      name.ariaLabel = `Show only ${nameOf(lane)}${words && `: ${words}`}`;
      names.push(place(name, lane));
    } else if (lane.top >= free && lane.top + LABEL_DISTANCE / 2 < lanes.height) {
      names.push(place(make("span", "hint", String(lane.first)), { ...lane, height: LABEL_DISTANCE / 2 }));
      free = lane.top + LABEL_DISTANCE;
    }
    if (!kind) continue;
    const note = place(lane.isNamed ? make("span", kind, words) : make("i", kind), lane);
    note.title = `${nameOf(lane)}: ${words}`;
    notes.push(note);
  }
  part("names").replaceChildren(...names);
  part("notes").replaceChildren(...notes);
  const each = lanes.all.at(-1)?.isNamed ? 1 : Math.max(...lanes.all.map((lane) => lane.size));
  part("grouping").textContent =
    each > 1 ? `A thin row has ${comma(each)} ranks, with the warnings and errors of all. Filter by rank to see fewer.` : "";
}
