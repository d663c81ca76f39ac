import { breathe } from "./dom";
import { compile, orAsTyped, quote, withTabs } from "./pattern";
import { Ranks } from "./ranks";
import { placeOf } from "./row";
import type { Run } from "./run";
import type { State } from "./state";
import type { Span, View } from "./view";
import { elapsed, levelNames } from "./words";

export interface Filter {
  /** What --grep would get, or "". */
  expression: string;
  pattern?: RegExp;
  /** Whether the search looks like a time in the list. Other numbers would match the digits of many times by chance. */
  seeksTime?: boolean;
  level: number;
  channel: string;
  ranks?: Ranks;
  span?: Span;
  /** What could not be taken as it was typed. */
  problems: string[];
}

export function filterOf(state: State, view: View): Filter {
  const filter: Filter = { expression: "", level: Math.max(levelNames.indexOf(state.level), 0), channel: state.channel, problems: [] };
  if (state.level && !levelNames.includes(state.level))
    filter.problems.push(`"${state.level}" is not a level (choose ${levelNames.join(", ")}), so all levels are shown.`);
  if (state.only && !view.isWhole) filter.span = { from: view.from, to: view.to };
  try {
    if (state.rank.trim()) filter.ranks = Ranks.parse(state.rank);
  } catch (error) {
    filter.problems.push(`${(error as SyntaxError).message}, so all ranks are shown.`);
  }
  const search = (expression: string) => {
    filter.pattern = compile(withTabs(expression), state.case !== "");
    filter.expression = (state.case ? "" : "(?i)") + withTabs(expression);
    filter.seeksTime = /^[\dhm]+\.(\d{6}|\d+s)$/.test(state.search);
  };
  try {
    if (state.search) search(state.plain ? quote(state.search) : orAsTyped(state.search));
  } catch {
    filter.problems.push("The page cannot take this as a regular expression, so it is searched as plain text.");
    search(quote(state.search));
  }
  return filter;
}

/** Is equal for filters that take the same records. */
export const keyOf = (f: Filter): string => JSON.stringify([f.expression, f.level, f.channel, f.ranks?.toString(), f.span]);

/** Returns for each statement and each origin whether the search matches what a row shows of it. */
export function labelMatches({ statements, index }: Run, pattern: RegExp): { statements: boolean[]; origins: boolean[] } {
  const matches = (...labels: string[]) => labels.some((label) => label !== "" && pattern.test(label));
  return {
    statements: statements.map((s) => matches(levelNames[s.level], s.channel, placeOf(s))),
    origins: index.origins.map(([rank, , child]) => matches(`r${rank}`, index.children[child]?.name ?? "")),
  };
}

function testOf(run: Run, { level, channel, ranks, span, pattern, seeksTime }: Filter): (record: number) => boolean {
  const { times, texts, statementOf, originOf } = run;
  const { from, to } = span ?? { from: -Infinity, to: Infinity };
  const takesStatement = run.statements.map((s) => s.level >= level && (!channel || s.channel === channel));
  const takesOrigin = run.index.origins.map(([rank]) => ranks?.has(rank) ?? true);
  const takes = (i: number) => takesStatement[statementOf[i]] && takesOrigin[originOf[i]] && times[i] >= from && times[i] <= to;
  if (!pattern) return takes;
  const { statements, origins } = labelMatches(run, pattern);
  return (i) =>
    takes(i) &&
    (statements[statementOf[i]] ||
      origins[originOf[i]] ||
      pattern.test(texts[i]) ||
      (seeksTime === true && pattern.test(elapsed(times[i]))));
}

/** How long a search may keep the page from answering. */
const SLICE_MS = 80;

/** Returns the records that the filter takes, or nothing if it is no longer wanted. */
export async function findMatches(run: Run, filter: Filter, isWanted: () => boolean): Promise<Uint32Array | undefined> {
  const { count } = run;
  const [takes, matches] = [testOf(run, filter), new Uint32Array(count)];
  const scan = (first: number, end: number, found: number) => {
    for (let i = first; i < end; i++) if (takes(i)) matches[found++] = i;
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
