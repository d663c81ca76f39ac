import { breathe } from "./dom";
import { compile, quote } from "./pattern";
import { Ranks } from "./ranks";
import type { Run } from "./run";
import type { State } from "./state";
import type { Span, View } from "./view";
import { levelNames } from "./words";

export interface Filter {
  /** What --grep would get, or "". */
  expression: string;
  pattern?: RegExp;
  level: number;
  channel: string;
  ranks?: Ranks;
  span?: Span;
  /** What could not be taken as it was typed. */
  problems: string[];
}

export function filterOf(state: State, view: View): Filter {
  const filter: Filter = { expression: "", level: Math.max(levelNames.indexOf(state.level), 0), channel: state.channel, problems: [] };
  if (state.only && !view.isWhole) filter.span = { from: view.from, to: view.to };
  try {
    if (state.rank.trim()) filter.ranks = Ranks.parse(state.rank);
  } catch (error) {
    filter.problems.push(`${(error as SyntaxError).message}, so all ranks are shown.`);
  }
  const search = (expression: string) => {
    filter.pattern = compile(expression, state.case !== "");
    filter.expression = (state.case ? "" : "(?i)") + expression;
  };
  try {
    if (state.search) search(state.plain ? quote(state.search) : state.search);
  } catch {
    filter.problems.push("The page cannot take this as a regular expression, so it is searched as plain text.");
    search(quote(state.search));
  }
  return filter;
}

/** Is equal for filters that take the same records. */
export const keyOf = (f: Filter): string => JSON.stringify([f.expression, f.level, f.channel, f.ranks?.toString(), f.span]);

/** Returns the test of a record for all of the filter but its search. */
export function testOf(run: Run, { level, channel, ranks, span }: Filter): (record: number) => boolean {
  const { times, statementOf, originOf } = run;
  const { from, to } = span ?? { from: -Infinity, to: Infinity };
  const takesStatement = Uint8Array.from(run.statements, (s) => Number(s.level >= level && (!channel || s.channel === channel)));
  const takesOrigin = Uint8Array.from(run.index.origins, ([rank]) => Number(ranks?.has(rank) ?? true));
  return (i) => takesStatement[statementOf[i]] === 1 && takesOrigin[originOf[i]] === 1 && times[i] >= from && times[i] <= to;
}

/** How long a search may keep the page from answering. */
const SLICE_MS = 80;

/** Returns the records that the filter takes, or nothing if it is no longer wanted. */
export async function findMatches(run: Run, filter: Filter, isWanted: () => boolean): Promise<Uint32Array | undefined> {
  const { texts, count } = run;
  const [takes, pattern, matches] = [testOf(run, filter), filter.pattern, new Uint32Array(count)];
  const scan = (first: number, end: number, found: number) => {
    for (let i = first; i < end; i++) if (takes(i) && (!pattern || pattern.test(texts[i]))) matches[found++] = i;
    return found;
  };
  let found = 0;
  for (let first = 0, since = performance.now(); first < count; first += 1024) {
    found = scan(first, Math.min(first + 1024, count), found);
    if (performance.now() - since < SLICE_MS) continue;
    await breathe();
    if (!isWanted()) return undefined;
    since = performance.now();
  }
  return matches.subarray(0, found);
}
