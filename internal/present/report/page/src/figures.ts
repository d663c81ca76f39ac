import { button, make } from "./dom";
import type { Quantity } from "./index";
import type { Ranks } from "./ranks";
import { textOf } from "./row";
import type { Run } from "./run";
import type { Scale } from "./scale";
import { sortedBy, summarize, type Values } from "./values";
import type { View } from "./view";
import { comma, elapsed, plural } from "./words";

/** What a chart is of. */
export interface Subject {
  quantity: Quantity;
  ranks?: Ranks;
  /** Those on the page, of these ranks and within the view. */
  values: Values;
  scale: Scale;
  /** Whether records that may have more of them are left out. */
  isSampled: boolean;
  /** Whether the times are from spread, and not those of the records. */
  isSpread: boolean;
}

/** Returns how many values all records have, if the totals tell. The page then has the extremes of those too. */
function totalOf({ quantity, ranks }: Subject): { count: number; notFinite: number } | undefined {
  if (!quantity.totals) return undefined;
  const sum = { count: 0, notFinite: 0 };
  for (const [first, last, count, notFinite] of quantity.totals) {
    const wanted = ranks?.countIn(first, last) ?? last - first + 1;
    if (wanted === 0) continue;
    if (wanted <= last - first) return undefined;
    sum.count += count;
    sum.notFinite += notFinite;
  }
  return sum;
}

/** Says whose a record is, and when. A file that ranks share does not tell who printed a line. */
export function whose(run: Run, record: number, view: View): string {
  const who = run.texts[record].endsWith("\tshared=true") ? "some rank" : `rank ${run.rankOf(record)}`;
  return `${who} at ${elapsed(run.times[record], view.width / 1000)}`;
}

/** Returns the words below a chart, with ways to the records. */
export function figuresOf(run: Run, view: View, subject: Subject, showRecord: (record: number) => void): HTMLElement[] {
  const { quantity, ranks, scale, isSampled, isSpread } = subject;
  const { times } = subject.values;
  const values = sortedBy(subject.values, subject.values.records);
  const { records } = values;
  const { lowest, highest, firstNotFinite, ...onPage } = summarize(values);
  const total = isSampled && view.isWhole ? totalOf(subject) : undefined;
  const { count, notFinite } = total ?? { ...onPage, count: times.length };

  const scope = `${ranks ? " on the chosen ranks" : ""}${view.isWhole ? "" : " in the zoomed time"}`;
  const broken = notFinite > 0 ? `, ${comma(notFinite)} of them NaN or infinite` : "";
  const counts = make("p", "", `${plural(count, "value")} of ${quantity.name}${scope}${broken}. `);
  if (isSampled && !total) {
    const remedy = quantity.totals ? `Without ${view.isWhole ? "the filter for ranks" : "the zoom"} they are of all. ` : "";
    counts.append(make("strong", "named", `These figures are of a sample, since records are left out here. ${remedy}`));
  } else if (count > times.length) {
    counts.append(
      `These figures are of all records. Where it is shaded, the chart is of a sample with their extremes: it has ${comma(times.length)} values. `,
    );
  }
  if (isSpread)
    counts.append("These lines came out of the program's buffer in batches, so each batch is spread over the time since the one before. ");
  const span = { from: times[0], to: times[times.length - 1] };
  if (span.to - span.from < view.width / 2) counts.append(button("link", () => view.showAround(span), "Zoom to these values"));

  const places = { "First NaN or infinity": firstNotFinite, Highest: highest, Lowest: lowest, First: 0, Last: times.length - 1 };
  const figure = ([name, at]: [string, number]) => {
    const words = `${name}: ${scale.words(values.values[at], 3)}, on ${whose(run, records[at], view)}`;
    return button("line", () => showRecord(records[at]), make("strong", "", words), " ", textOf(run, records[at]));
  };
  return [
    counts,
    ...Object.entries(places)
      .filter(([, at]) => at >= 0 && at < times.length)
      .map(figure),
  ];
}
