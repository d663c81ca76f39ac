import { make, part } from "./dom";
import { type Filter, labelMatches } from "./filter";
import type { Gap, Index } from "./index";
import type { Run } from "./run";
import type { Span } from "./view";
import { clockTime, comma, elapsed, levelNames, plural, WARN } from "./words";

/** Returns the gaps that may hold records which the filter would take. */
export function gapsFor({ gaps }: Index, { ranks, level, channel, span }: Pick<Filter, "ranks" | "level" | "channel" | "span">): Gap[] {
  const hasChannel = (gap: Gap) => !channel || !gap.channel || gap.channel === channel;
  const hasTime = (gap: Gap) => !span || (gap.to >= span.from && gap.from <= span.to);
  return gaps.filter((gap) => (ranks?.has(gap.rank) ?? true) && gap.worst >= level && hasChannel(gap) && hasTime(gap));
}

export const spanOf = (gaps: Gap[]): Span => ({
  from: gaps.reduce((time, gap) => Math.min(time, gap.from), Infinity),
  to: gaps.reduce((time, gap) => Math.max(time, gap.to), -Infinity),
});

const recordsIn = (gaps: Gap[]): number => gaps.reduce((sum, gap) => sum + gap.records, 0);

const shellWord = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** Returns the command that applies a filter to the logs. */
function catCommand(run: Run, filter: Filter, span: Span | undefined): string {
  const { index } = run;
  const words: string[] = ["hpclog", "cat", ...JSON.parse(part("left-out").dataset.sources ?? "[]")];
  if (filter.ranks) words.push("--rank", filter.ranks.toString());
  if (filter.level > 0) words.push("--level", levelNames[filter.level]);
  // Other names would be read as the syntax of --channel, and all channels is better than a wrong one.
  if (/^(?!(none|off)$)\w[\w.-]*$/i.test(filter.channel)) words.push("--channel", filter.channel);
  // --grep would miss the records that match only by their place or another label.
  if (filter.pattern && !filter.seeksTime && !Object.values(labelMatches(run, filter.pattern)).flat().includes(true))
    words.push("--grep", filter.expression);
  if (span) {
    // cat goes by each host's own clock.
    const skew = index.ranks.reduce((most, rank) => Math.max(most, Math.abs(rank.ahead) + 1), 1);
    words.push("--since", clockTime(index.began + span.from - skew), "--until", clockTime(index.began + span.to + skew));
  }
  return words.map(shellWord).join(" ");
}

/** Says beside the search box what the page lacks, and how to get it. */
export function showLeftOut(run: Run, filter: Filter): void {
  const { index, count: onPage, leftOut: all } = run;
  const gaps = gapsFor(index, filter);
  const relevant = recordsIn(gaps);
  const said: (string | Node)[] = [];
  let span = filter.span;
  if (relevant > 0) {
    const whole = spanOf(gaps);
    const when = `from ${elapsed(whole.from, index.span / 1000)} to ${elapsed(whole.to, index.span / 1000)}`;
    const warnings = recordsIn(gaps.filter((gap) => gap.worst >= WARN));
    said.push(
      make("strong", "", `${comma(all)} of ${plural(onPage + all, "record")} are left out`),
      ` to keep this page small; it prefers warnings, the extremes of numbers, the newest of each rank, and those around findings. Up to ${comma(relevant)} left out may match, ${when}`,
      warnings > 0 ? `, and ${comma(warnings)} of those are warnings or errors. ` : "; no warning or error is among those. ",
    );
    if (index.others === 0) span ??= whole;
  } else if (all > 0) {
    said.push(`${comma(all)} of ${plural(onPage + all, "record")} are left out, but none that these filters would show. `);
  }
  if (index.others > 0)
    said.push(`Left out as of another run or step, of a launcher, of no known run, or too new: ${plural(index.others, "record")}. `);
  if (relevant + index.others > 0) said.push("To get them: ", make("code", "", catCommand(run, filter, span)));
  if (said.length === 0) said.push("Every record of the logs is on this page.");
  part("left-out").replaceChildren(...said);
  part("left-out").classList.toggle("notice", relevant > 0);
}
