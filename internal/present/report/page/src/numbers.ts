import { Chart, type Picture } from "./chart";
import { button, byId, make, part } from "./dom";
import { type Filter, filterOf, testOf } from "./filter";
import { gapsFor, recordsIn } from "./leftout";
import { linesOfAll, linesOfRanks, MOST_LINES, timesOf } from "./lines";
import { type Quantity, quantitiesOf } from "./quantities";
import type { Run } from "./run";
import { digitsBetween } from "./scale";
import type { Store } from "./state";
import { type Summary, summarize, type Values, valuesOf, where } from "./values";
import type { View } from "./view";
import { brief, comma, elapsed, plural } from "./words";

/** Values that span more than this factor get a logarithmic scale, unless the user has chosen. */
const LINEAR_RANGE = 1000;

/** The chart of one quantity over time, by rank. */
export class Numbers {
  readonly chart: Chart;
  private readonly quantities: Quantity[];
  private readonly suggested: Quantity | undefined;
  private known?: { quantity: Quantity; values: Values };

  constructor(
    private readonly run: Run,
    private readonly store: Store,
    private readonly view: View,
    private readonly showRecord: (record: number) => void,
    pick: (time: number) => void,
  ) {
    this.quantities = quantitiesOf(run);
    const groups = ["Fields", "In messages", "Fields of MPI calls"].map((label) => {
      const members = this.quantities.filter(({ group }) => group === label);
      const options = Object.assign(make("optgroup", ""), { label });
      for (const { name } of members) options.append(new Option(name, name));
      if (members.length > 0) byId("number", HTMLSelectElement).append(options);
      return members;
    });
    const ordered = groups.flat();
    this.suggested =
      ordered.find(({ isMeasured }) => isMeasured) ?? groups[0][0] ?? ordered.find(({ name }) => name === "duration_ns") ?? ordered[0];
    part("numbers").classList.toggle("empty", !this.suggested);
    this.chart = new Chart(part("chart"), view, () => this.picture(), pick);
  }

  get chosen(): Quantity | undefined {
    return this.quantities.find(({ name }) => name === this.store.state.number) ?? this.suggested;
  }

  private picture(): Picture {
    const { run, chosen } = this;
    const span = { from: this.view.from, to: this.view.to };
    if (!chosen) return { times: [], lines: [] };
    if (this.known?.quantity !== chosen) this.known = { quantity: chosen, values: valuesOf(run, chosen) };
    const filter = { ...filterOf(this.store.state, this.view), level: 0, span };
    const takes = testOf(run, filter);
    const summary = summarize(where(this.known.values, takes));
    const { finite, lowest, highest } = summary;
    const { scale } = this.store.state;
    const isLogarithmic = scale
      ? scale === "log"
      : finite.values[lowest] > 0 && finite.values[highest] > LINEAR_RANGE * finite.values[lowest];
    const drawn = isLogarithmic && finite.values[lowest] <= 0 ? where(finite, (_, value) => value > 0) : finite;
    this.describe(chosen, summary, finite.records.length - drawn.records.length, filter);

    const hasValues = new Uint8Array(run.index.origins.length);
    for (const record of drawn.records) hasValues[run.originOf[record]] = 1;
    const present = new Set(run.index.origins.filter((_, origin) => hasValues[origin]).map(([rank]) => rank));
    const isCrowd = present.size > MOST_LINES;
    const notable = () => [...[highest, lowest].map((at) => run.rankOf(finite.records[at])), ...run.index.pinned.slice(0, 3)];
    const named = [...new Set(isCrowd ? notable().filter((rank) => present.has(rank)) : present)].sort((a, b) => a - b);
    const lines = [...(isCrowd ? linesOfAll(run, drawn, span) : []), ...linesOfRanks(run, drawn, span, named)];
    return { times: timesOf(span), lines, isLogarithmic };
  }

  /** Says in words what the chart shows and what it cannot, with ways to the records. */
  private describe(quantity: Quantity, { finite, broken, lowest, highest }: Summary, notPositive: number, filter: Filter): void {
    const { run, view } = this;
    const said: (string | Node)[] = [`${plural(finite.records.length + broken.length, "value")} of ${quantity.name}. `];
    const link = (words: string, record: number) => {
      const whose = `${words} on rank ${run.rankOf(record)} at ${elapsed(run.times[record], view.width / 1000)}`;
      said.push(
        button("link", () => this.showRecord(record), whose),
        ". ",
      );
    };
    const words = (at: number) => brief(finite.values[at], Math.max(digitsBetween(finite.values[lowest], finite.values[highest]), 6));
    if (broken.length > 0) link(`${comma(broken.length)} NaN or infinite, the first`, broken[0]);
    if (highest >= 0) link(`Highest ${words(highest)}`, finite.records[highest]);
    if (lowest >= 0) link(`Lowest ${words(lowest)}`, finite.records[lowest]);
    const [from, to] = [run.times[finite.records[0]], run.times[finite.records[finite.records.length - 1]]];
    if (to > from && to - from < view.width / 2)
      said.push(
        button("link", () => view.show(from, to - from), "Zoom to these values"),
        ". ",
      );
    if (notPositive > 0) said.push(`This scale cannot show ${comma(notPositive)} that are not above 0. `);
    const leftOut = recordsIn(gapsFor(run.index, filter).filter((gap) => !gap.channel || quantity.channels.has(gap.channel)));
    if (leftOut > 0) said.push(make("strong", "", `The chart lacks up to ${plural(leftOut, "record")} that the page leaves out.`));
    part("extremes").replaceChildren(...said);
  }
}
