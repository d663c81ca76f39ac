import uPlot from "uplot";
import { colour, onNewLook } from "./dom";
import { addGestures } from "./gestures";
import { scaleOf, type Unit } from "./scale";
import { ticksOf, type View } from "./view";
import { elapsed } from "./words";

export interface Line {
  label: string;
  colour: string;
  /** One for each of the picture's times. */
  values: (number | null)[];
}

export interface Picture {
  times: number[];
  lines: Line[];
  isLogarithmic?: boolean;
  /** For an amount, whose axis begins at 0. */
  unit?: Unit;
}

/** A line with no more values than this shows each as a dot. */
const MOST_DOTS = 60;

function nearestValue(plot: uPlot, line: number, index: number): number {
  const values = plot.data[line];
  for (let distance = 0; distance < values.length; distance++) {
    for (const at of [index - distance, index + distance]) if (typeof values[at] === "number") return at;
  }
  return index;
}

/** Lines over the view's time. A chart is worked out only while it is in sight. */
export class Chart {
  private plot?: uPlot;
  private isStale = true;
  private isInSight = false;

  constructor(
    private readonly holder: HTMLElement,
    private readonly view: View,
    private readonly picture: () => Picture,
    pick: (time: number) => void,
  ) {
    addGestures(holder, view, () => (this.plot?.over ?? holder).getBoundingClientRect(), pick);
    onNewLook(holder, () => this.refresh());
    new IntersectionObserver((entries) => {
      this.isInSight = entries.at(-1)?.isIntersecting ?? false;
      if (this.isStale) this.refresh();
    }).observe(holder.closest("section") ?? holder);
  }

  refresh(): void {
    this.isStale = !this.isInSight;
    this.holder.ariaBusy = String(this.isStale);
    if (this.isStale) return;
    const { times, lines, isLogarithmic = false, unit } = this.picture();
    const all = lines.flatMap(({ values }) => values.filter((value) => value !== null));
    const scale = all.length > 0 ? scaleOf(unit ? 0 : Math.min(...all), Math.max(...all), isLogarithmic, unit) : scaleOf(0, 1, false);
    const labels = scale.ticks.map((tick) => scale.words(tick));
    const { from, to, width } = this.view;
    const ticks = ticksOf({ from, to }, this.holder.clientWidth - 100);
    const axis = { stroke: colour("hint"), grid: { stroke: colour("rule"), width: 1 }, ticks: { show: false } };
    const options: uPlot.Options = {
      width: this.holder.clientWidth,
      height: 220,
      padding: [10, 30, 0, 0],
      scales: { x: { time: false, range: [from, to] }, y: { range: [-0.04, 1.04] } },
      cursor: { y: false, drag: { x: false }, dataIdx: nearestValue, bind: { dblclick: () => null } },
      axes: [
        { ...axis, size: 28, splits: () => ticks.times, values: (_, times) => times.map((time) => elapsed(time, ticks.step)) },
        {
          ...axis,
          size: 20 + 8 * Math.max(...labels.map(({ length }) => length)),
          splits: () => scale.ticks.map(scale.heightOf),
          values: () => labels,
        },
      ],
      series: [
        { label: "time", value: (_, time: number | null) => (time === null ? "" : elapsed(time, width / 1000)) },
        ...lines.map(({ label, colour, values }) => ({
          label,
          stroke: colour,
          width: 1.5,
          spanGaps: true,
          points: { show: values.filter((value) => value !== null).length <= MOST_DOTS, size: 5, fill: colour },
          value: (_: uPlot, __: number, ___: number, at: number | null) => {
            const value = values[at ?? -1];
            return typeof value === "number" ? scale.words(value, 2) : "";
          },
        })),
      ],
    };
    const heights = lines.map(({ values }) => values.map((value) => (value === null ? null : scale.heightOf(value))));
    this.plot?.destroy();
    this.plot = new uPlot(options, [times, ...heights], this.holder);
  }
}
