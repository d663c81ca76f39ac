import { button, make } from "./dom";
import { valueIn } from "./fields";
import { textOf } from "./row";
import type { Run } from "./run";
import { elapsed } from "./words";

/** Traced calls are counted apart, so that they do not bury the program's own last words. */
const [LAST_RECORDS, LAST_CALLS] = [5, 3];

/** The verdict shows what these channels say in its own way. */
const shownElsewhere = ["hpclog", "crash", "stack", "stdout", "stderr"];

function lastRecordsOf(run: Run, rank: number): number[] {
  const last: number[] = [];
  let calls = 0;
  for (let record = run.count - 1; record >= 0 && last.length - calls < LAST_RECORDS; record--) {
    if (run.rankOf(record) !== rank || shownElsewhere.includes(run.statement(record).channel)) continue;
    const isCall = run.statement(record).channel === "mpi";
    // The sum of its time in MPI comes last on that channel, and is no call.
    if (isCall && (calls === LAST_CALLS || valueIn(run.texts[record], "polled_ns"))) continue;
    last.unshift(record);
    calls += Number(isCall);
  }
  return last;
}

/** Adds to each rank beside the verdict its last records, which lead to the list. */
export function showEvidence(run: Run, show: (record: number) => void): void {
  for (const holder of document.querySelectorAll<HTMLElement>("[data-last-records]")) {
    const rank = Number(holder.dataset.lastRecords);
    const rows = lastRecordsOf(run, rank).map((record) => {
      const time = make("span", "hint", elapsed(run.times[record], run.index.span / 1000), " ");
      return button("line", () => show(record), time, textOf(run, record));
    });
    if (rows.length > 0) holder.append(make("h3", "", `Last records of rank ${rank}`), ...rows);
    else holder.append(make("p", "hint", `No traced record of rank ${rank} is on this page.`));
  }
}
