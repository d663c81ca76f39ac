import { pairsOf, split, valueIn } from "./fields";
import type { Run } from "./run";

/** A number that records carry: a field, or what follows a word in messages. */
export interface Quantity {
  name: string;
  group: "Fields" | "In messages" | "Fields of MPI calls";
  /** Whether it was seen with a fraction, as results have and counters have not. */
  isMeasured: boolean;
  channels: Set<string>;
  valueIn(text: string): string | undefined;
}

const NUMBER = String.raw`[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eEdD][-+]?\d+)?|[nN]a[nN]|NAN|[iI]nf(?:inity)?|INF)`;
export const isNumber = new RegExp(`^${NUMBER}$`);
const afterWord = (word: string, flags = "") => new RegExp(String.raw`\b(${word})[ =:]+(${NUMBER})(?![\w.]*\w)`, flags);

/** Only the most common shapes are looked at, since each line of a program's output may have its own. */
const MOST_SAMPLES = 5000;
const MOST_WORDS = 40;

export function quantitiesOf(run: Run): Quantity[] {
  const found = new Map<string, Quantity>();
  const add = (channel: string, name: string, group: Quantity["group"], value: string, valueIn: Quantity["valueIn"]) => {
    const quantity = found.get(name) ?? { name, group, isMeasured: false, channels: new Set<string>(), valueIn };
    quantity.channels.add(channel);
    quantity.isMeasured ||= /[.eE]/.test(value);
    if (group === "Fields") quantity.group = group;
    found.set(name, quantity);
  };
  const samples = run.samples
    .filter(({ channel }) => !["hpclog", "crash", "stack"].includes(channel))
    .sort((a, b) => b.records - a.records);
  let words = 0;
  for (const [i, { channel, text, records }] of samples.entries()) {
    if (i >= MOST_SAMPLES && !text.includes("\t")) continue;
    const [message, fields] = split(text);
    for (const [key, value] of pairsOf(fields)) {
      if (isNumber.test(value))
        add(channel, key, channel === "mpi" ? "Fields of MPI calls" : "Fields", value, (text) => valueIn(text, key));
    }
    for (const [, word, value] of records > 1 && i < MOST_SAMPLES ? message.matchAll(afterWord(String.raw`[A-Za-z]\w*`, "g")) : []) {
      const [name, pattern] = [`${word} …`, afterWord(word)];
      if (found.has(name) || words++ < MOST_WORDS) add(channel, name, "In messages", value, (text) => pattern.exec(split(text)[0])?.[2]);
    }
  }
  return [...found.values()];
}
