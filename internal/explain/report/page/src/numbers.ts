import { Chart, type Picture } from "./chart";
import { button, byId, make, part } from "./dom";
import { filterOf } from "./filter";
import { gapsFor, recordsIn } from "./leftout";
import { linesOfAll, linesOfRanks, MOST_LINES, timesOf } from "./lines";
import { type Quantity, quantitiesOf, type Values, valuesOf } from "./quantities";
import type { Run } from "./run";
import type { Store } from "./state";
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
    if (!chosen) return { times: [], lines: [], words: brief };
    if (this.known?.quantity !== chosen) this.known = { quantity: chosen, values: valuesOf(run, chosen) };
    const { ranks, channel } = filterOf(this.store.state, this.view);
    const takesOrigin = run.index.origins.map(([rank]) => ranks?.has(rank) ?? true);
    const inView = where(this.known.values, (record) => {
      return (
        run.times[record] >= span.from &&
        run.times[record] <= span.to &&
        takesOrigin[run.originOf[record]] &&
        (!channel || run.statement(record).channel === channel)
      );
    });
    const finite = where(inView, (_, value) => Number.isFinite(value));
    const [lowest, highest] = [placeOfBest(finite, (a, b) => a < b), placeOfBest(finite, (a, b) => a > b)];
    const { scale } = this.store.state;
    const isLogarithmic = scale
      ? scale === "log"
      : finite.values[lowest] > 0 && finite.values[highest] > LINEAR_RANGE * finite.values[lowest];
    const drawn = isLogarithmic ? where(finite, (_, value) => value > 0) : finite;

    const said: (string | Node)[] = [`${plural(inView.records.length, "value")} of ${chosen.name}. `];
    const link = (words: string, record: number) => {
      const whose = `${words} on rank ${run.rankOf(record)} at ${elapsed(run.times[record], this.view.width / 1000)}`;
      said.push(
        button("link", () => this.showRecord(record), whose),
        ". ",
      );
    };
    const broken = where(inView, (_, value) => !Number.isFinite(value)).records;
    if (broken.length > 0) link(`${comma(broken.length)} NaN or infinite, the first`, broken[0]);
    if (highest >= 0) link(`Highest ${brief(finite.values[highest])}`, finite.records[highest]);
    if (lowest >= 0) link(`Lowest ${brief(finite.values[lowest])}`, finite.records[lowest]);
    if (drawn.records.length < finite.records.length)
      said.push(`This scale cannot show ${comma(finite.records.length - drawn.records.length)} that are not above 0. `);
    const channels = new Set(run.samples.filter(({ text }) => chosen.valueIn(text) !== undefined).map((sample) => sample.channel));
    const gaps = gapsFor(run.index, { expression: "", level: 0, channel, ranks, span, problems: [] });
    const leftOut = recordsIn(gaps.filter((gap) => !gap.channel || channels.has(gap.channel)));
    if (leftOut > 0) said.push(make("strong", "", `The chart lacks up to ${plural(leftOut, "record")} that the page leaves out.`));
    part("extremes").replaceChildren(...said);

    const origins = new Set(drawn.records.map((record) => run.originOf[record]));
    const present = new Set(Array.from(origins, (origin) => run.index.origins[origin][0]));
    const isCrowd = present.size > MOST_LINES;
    const notable = [...[highest, lowest].map((at) => run.rankOf(finite.records[at] ?? 0)), ...run.index.pinned.slice(0, 3)];
    const named = [...new Set(isCrowd ? notable.filter((rank) => present.has(rank)) : present)].sort((a, b) => a - b);
    const lines = [...(isCrowd ? linesOfAll(run, drawn, span) : []), ...linesOfRanks(run, drawn, span, named)];
    return { times: timesOf(span), lines, isLogarithmic, words: brief };
  }
}

function where({ records, values }: Values, holds: (record: number, value: number) => boolean): Values {
  const kept = { records: records.slice(), values: values.slice() };
  let count = 0;
  for (let i = 0; i < records.length; i++) {
    if (!holds(records[i], values[i])) continue;
    kept.records[count] = records[i];
    kept.values[count++] = values[i];
  }
  return { records: kept.records.subarray(0, count), values: kept.values.subarray(0, count) };
}

function placeOfBest({ values }: Values, isBetter: (a: number, b: number) => boolean): number {
  return values.reduce((best, value, at) => (best < 0 || isBetter(value, values[best]) ? at : best), -1);
}
