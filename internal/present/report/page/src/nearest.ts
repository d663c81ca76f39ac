import { split } from "./fields";
import { outputChannels, type Run } from "./run";
import { WARN } from "./words";

/** Returns the record that holds and is nearest in time, or -1. */
export function nearest(run: Run, records: Uint32Array, time: number, holds: (record: number) => boolean): number {
  const at = run.seek(records, time);
  const [before, after] = [records.subarray(0, at).findLast(holds), records.subarray(at).find(holds)];
  if (before === undefined || after === undefined) return before ?? after ?? -1;
  return time - run.times[before] < run.times[after] - time ? before : after;
}

/** A summary that quotes a record has at least so many of its characters. */
const QUOTED = 100;
/** A shorter line may be in a summary by chance. */
const LEAST_QUOTED = 10;

/** What verdict.go says of a finding. The rank may be -1, and the place empty. */
export interface Finding {
  rank: number;
  moment: number;
  place: string;
  summary: string;
}

/** Returns the record that a finding is about, or -1. A failure has the finding's time, and a wait is logged after it began. */
export function recordFor(run: Run, { rank, moment, place, summary }: Finding): number {
  const all = new Uint32Array(run.count).map((_, record) => record);
  const ofRank = all.filter((record) => run.rankOf(record) === rank);
  const own = ofRank.length > 0 ? ofRank : all;
  const later = own.subarray(run.seek(own, moment - 1));
  const then = later.subarray(0, run.seek(later, moment + 2));

  const channelOf = (record: number) => run.statement(record).channel;
  const isOfProgram = (record: number) => !["hpclog", "stack"].includes(channelOf(record));
  const isAlarm = (record: number) => run.statement(record).level >= WARN;
  const isAtPlace = (record: number) => run.statement(record).place === place;
  const quotes = (text: string, least: number) => {
    const start = text.replace(/\n?\t/g, " ").trim().slice(0, QUOTED);
    return start.length >= least && summary.includes(start);
  };
  const isQuoted = (record: number, least: number) => quotes(split(run.texts[record])[0], least);
  const isPrinted = (record: number) => outputChannels.includes(channelOf(record));
  const choices: [Uint32Array, (record: number) => boolean][] = [
    [then, (record) => isAtPlace(record) && isOfProgram(record) && (isAlarm(record) || quotes(run.texts[record], 1))],
    [then, (record) => isOfProgram(record) && isAlarm(record)],
    // The cause in a line may be logged a moment before the line.
    [later, (record) => isPrinted(record) && isQuoted(record, LEAST_QUOTED)],
    [then, (record) => isQuoted(record, 1)],
    [later, (record) => isAtPlace(record) && isAlarm(record)],
    [later, (record) => isAtPlace(record) && channelOf(record) === "stack"],
    [later, isAtPlace],
    [later, isAlarm],
  ];
  for (const [records, holds] of choices) {
    const found = records.find(holds);
    if (found !== undefined) return found;
  }
  const ofProgram = nearest(run, own, moment, isOfProgram);
  return ofProgram >= 0 ? ofProgram : nearest(run, own, moment, () => true);
}
