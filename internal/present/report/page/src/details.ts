import { button, make, part } from "./dom";
import { pairsOf, split, unindent, unquote } from "./fields";
import type { Run } from "./run";
import { noFilters, type Store } from "./state";
import { clockTime, elapsed, levelNames } from "./words";

function table(pairs: [string, string][]): HTMLElement {
  const list = make("dl", "");
  for (const [name, value] of pairs) list.append(make("dt", "", name), make("dd", "", value));
  return list;
}

/** Shows all that is known of the selected record, which may be -1. */
export function showDetails(run: Run, store: Store, record: number): void {
  if (record < 0) {
    part("details").replaceChildren(make("p", "hint", "Select a record to see its clock time, host, thread and fields."));
    return;
  }
  const [rank, thread, childAt] = run.index.origins[run.originOf[record]];
  const child = run.index.children[childAt];
  const process: [string, string][] = child ? [["Process", `${child.name}: ${child.command}`]] : [];
  const { host = "", ahead = 0 } = run.ranks.get(rank) ?? {};
  const { level, channel, place } = run.statement(record);
  const [message, fields] = split(run.texts[record]);
  const time = run.times[record];
  part("details").replaceChildren(
    make("pre", "", unindent(message)),
    table([
      ["Time", clockTime(run.index.began + time + ahead)],
      ["After", elapsed(time) + (ahead ? ", corrected for its host's clock" : "")],
      ["Rank", String(rank)],
      ["Host", host || "not in the logs"],
      ...process,
      ["Thread", String(thread)],
      ["Level", levelNames[level]],
      ["Channel", channel],
      ["Place", place],
    ]),
    table(pairsOf(fields).map(([key, value]) => [key, unquote(value)])),
    button("", () => store.set({ ...noFilters, rank: String(rank) }, "jump"), `All of rank ${rank}`),
    " ",
    button("", () => store.set(noFilters, "jump"), "All ranks here"),
  );
}
