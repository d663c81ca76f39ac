import { make } from "./dom";
import { split, unindent } from "./fields";
import type { Run, Statement } from "./run";
import { elapsed, levelNames, plural } from "./words";

/** A row shows so many characters. The details have the rest. */
const [MESSAGE_LENGTH, FIELDS_LENGTH] = [2000, 300];

/** The message of a crash or a stack says the same for people. */
const FRAMES = /\bframes="\[\{(?:[^"\\]|\\.)*"/;

function marked(text: string, most: number, pattern: RegExp | undefined): (string | Node)[] {
  const shown = text.slice(0, most);
  const parts: (string | Node)[] = [];
  let done = 0;
  for (const { 0: found, index } of pattern ? shown.matchAll(new RegExp(pattern, `${pattern.flags}g`)) : []) {
    if (found === "" || parts.length > 100) continue;
    parts.push(shown.slice(done, index), make("mark", "", found));
    done = index + found.length;
  }
  parts.push(shown.slice(done));
  if (text.length > most) parts.push(make("em", "hint", ` … ${plural(text.length - most, "more character")} in the details`));
  return parts;
}

export function textOf(run: Run, record: number, pattern?: RegExp): HTMLElement {
  const [message, fields] = split(run.texts[record]);
  const text = make("span", "text", make("bdi", "", ...marked(unindent(message), MESSAGE_LENGTH, pattern)));
  if (fields) text.append(" ", make("bdi", "hint", ...marked(fields.replace(FRAMES, "frames=…"), FIELDS_LENGTH, pattern)));
  return text;
}

export const placeOf = ({ place }: Statement): string => (place === "hpclog:0" || place === "-" ? "" : place);

export function rowOf(run: Run, record: number, pattern: RegExp | undefined): HTMLElement {
  const statement = run.statement(record);
  const { level, channel } = statement;
  const cell = (name: string, label: string) => make("bdi", name, ...marked(label, MESSAGE_LENGTH, pattern));
  const [child, text] = [run.childOf(record), textOf(run, record, pattern)];
  if (child) text.prepend(cell("child", child), " ");
  const row = make(
    "div",
    `record ${levelNames[level]}`,
    make("span", "time", elapsed(run.times[record])),
    cell("rank", `r${run.rankOf(record)}`),
    cell("level", levelNames[level]),
    cell("channel", channel),
    text,
    cell("place", placeOf(statement)),
  );
  const gap = run.gapBefore.get(record);
  if (gap)
    row.prepend(
      make("em", "gap", `Left out before this: ${plural(gap.records, "record")} of rank ${gap.rank} on ${gap.channel || "its channels"}`),
    );
  row.id = `record-${record}`;
  row.role = "option";
  return row;
}
