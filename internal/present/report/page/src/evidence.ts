import { button, make } from "./dom";
import { textOf } from "./row";
import { callChannels, outputChannels, type Run } from "./run";
import { elapsed } from "./words";

/** The verdict shows what these channels say in its own way. */
const shownElsewhere = ["hpclog", "crash", "stack", ...outputChannels];

function lastOf(run: Run, rank: number, most: number, holds: (channel: string, text: string) => boolean): number[] {
  const last: number[] = [];
  for (let record = run.count - 1; record >= 0 && last.length < most; record--) {
    if (run.rankOf(record) === rank && holds(run.statement(record).channel, run.texts[record])) last.unshift(record);
  }
  return last;
}

/** Adds to each rank below the verdict its last records, which lead to the list. */
export function showEvidence(run: Run, show: (record: number) => void): void {
  const lineOf = (record: number) => {
    const time = make("span", "hint", elapsed(run.times[record], run.index.span / 1000), " ");
    return button("line", () => show(record), time, textOf(run, record));
  };
  for (const holder of document.querySelectorAll<HTMLElement>("[data-last-records]")) {
    const rank = Number(holder.dataset.lastRecords);
    // Traced calls stand apart, so that they do not bury the program's own last words.
    const groups = {
      calls: lastOf(run, rank, 3, (channel, text) => callChannels.includes(channel) && /[\t ]call=/.test(text)),
      records: lastOf(run, rank, 5, (channel) => !callChannels.includes(channel) && !shownElsewhere.includes(channel)),
    };
    for (const [what, records] of Object.entries(groups)) {
      if (records.length > 0) holder.append(make("h3", "", `Last ${what} of rank ${rank}`), ...records.map(lineOf));
    }
    if (!holder.hasChildNodes()) holder.append(make("p", "hint", `No traced record of rank ${rank} is on this page.`));
  }
}
