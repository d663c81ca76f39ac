import { Chart, type Picture } from "./chart";
import { byId, make, part } from "./dom";
import { figuresOf, whose } from "./figures";
import { filterOf } from "./filter";
import type { Quantity } from "./index";
import { gapsFor, spanOf } from "./leftout";
import { pictureOf } from "./lines";
import type { Run } from "./run";
import { scaleFor } from "./scale";
import { spread } from "./spread";
import type { Store } from "./state";
import { type Values, valuesOf, where } from "./values";
import type { View } from "./view";

/** The chart of one quantity over time, by rank. */
export class Numbers {
  readonly chart: Chart;
  private known?: { quantity: Quantity; values: Values; isSpread: boolean };

  constructor(
    private readonly run: Run,
    private readonly store: Store,
    private readonly view: View,
    private readonly showRecord: (record: number) => void,
    select: (record: number, time: number) => void,
  ) {
    const { quantities } = run.index;
    for (const label of new Set(quantities.map(({ channel }) => channel))) {
      const options = quantities.filter(({ channel }) => channel === label).map(({ name }) => new Option(name, name));
      byId("number", HTMLSelectElement).append(Object.assign(make("optgroup", "", ...options), { label }));
    }
    part("numbers").classList.toggle("empty", quantities.length === 0);
    this.chart = new Chart(part("chart"), view, {
      height: 260,
      picture: () => this.picture(),
      click: (_, point) => point && select(point.record, point.time),
      hover: (point) => {
        part("nearest").textContent = point ? `${whose(run, point.record, view)}: ${run.texts[point.record].slice(0, 300)}` : "";
      },
    });
  }

  get chosen(): Quantity | undefined {
    return this.named ?? this.run.index.quantities[0];
  }

  get problems(): string[] {
    const { number } = this.store.state;
    return number && !this.named ? [`No number is called ${number}.`] : [];
  }

  /** A name may be typed without its dots, and without what tells it from its namesakes. */
  private get named(): Quantity | undefined {
    const { number } = this.store.state;
    const { quantities } = this.run.index;
    const plain = (name: string) => name.replace(/\s*…/, "").toLowerCase();
    return (
      quantities.find(({ name }) => name === number) ??
      quantities.find(({ name }) => plain(name) === plain(number)) ??
      quantities.find(({ name }) => plain(name).startsWith(`${plain(number)} (`))
    );
  }

  private picture(): Picture {
    const { run, view, chosen: quantity } = this;
    const { state } = this.store;
    if (!quantity) return { scale: scaleFor(new Float64Array(), ""), lines: [] };
    if (this.known?.quantity !== quantity) {
      const logged = valuesOf(run, quantity);
      const values = spread(run, logged, quantity.channel) ?? logged;
      this.known = { quantity, values, isSpread: values !== logged };
    }
    const { values: all, isSpread } = this.known;
    const { ranks } = filterOf(state, view);
    const span = { from: view.from, to: view.to };
    const { from, to } = view.isWhole ? { from: -Infinity, to: Infinity } : span;
    const values = where(all, (at) => all.times[at] >= from && all.times[at] <= to && (ranks?.has(all.owners[at]) ?? true));
    const scale = scaleFor(values.values, state.scale, { name: quantity.unit, size: run.index.units[quantity.unit] ?? 1 });

    const hasAll = all.times.length === quantity.totals?.reduce((sum, [, , count]) => sum + count, 0);
    const gaps = hasAll
      ? []
      : gapsFor(run.index, { ranks, level: 0, channel: quantity.channel, span: { from, to: isSpread ? Infinity : to } });
    const isSampled = gaps.length > 0;
    part("extremes").replaceChildren(...figuresOf(run, view, { quantity, ranks, values, scale, isSampled, isSpread }, this.showRecord));
    const picture = pictureOf(values, span, scale, { nameOf: (rank) => `rank ${rank}`, pinned: run.index.pinned });
    return isSampled ? { ...picture, sampled: spanOf(gaps) } : picture;
  }
}
