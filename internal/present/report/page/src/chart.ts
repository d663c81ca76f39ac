import uPlot from "uplot";
import { aimedAt } from "./aim";
import { countWhile } from "./arithmetic";
import { colour, onNewLook } from "./dom";
import { addGestures } from "./gestures";
import type { Point } from "./points";
import { markHeights, type Scale } from "./scale";
import { type Span, ticksOf, type View } from "./view";
import { elapsed } from "./words";

export interface Line {
  label: string;
  /** Its name in theme.css. */
  colour: string;
  /** In time order. One that the scale has no place for breaks the line. */
  points: Point[];
  /** Only for the lines of a band, which have no marks. The two edges come first. */
  role?: "edge" | "middle";
}

export interface Picture {
  scale: Scale;
  lines: Line[];
  /** Where the lines are from a sample. */
  sampled?: Span;
}

export interface ChartOwner {
  height: number;
  picture(): Picture;
  /** The point is the one that the user aims at, if there is any. */
  click(time: number, point: Point | undefined): void;
  hover?(point: Point | undefined): void;
}

/** A line with no more points than this shows each as a dot. */
const MOST_DOTS = 60;

/** Returns the points that a line shows as marks, and those without a neighbour to draw a line to. */
function symbolsOf({ points, role }: Line, scale: Scale): { marks: Point[]; dots: Point[] } {
  const isDrawn = (at: number) => at >= 0 && at < points.length && !scale.markOf(points[at].value);
  return {
    marks: role ? [] : points.filter((_, at) => !isDrawn(at)),
    dots: points.filter((_, at) => isDrawn(at) && ((!role && points.length <= MOST_DOTS) || (!isDrawn(at - 1) && !isDrawn(at + 1)))),
  };
}

function drawSymbols(plot: uPlot, { lines, scale }: Picture): void {
  const { ctx: context } = plot;
  const size = 3.5 * devicePixelRatio;
  const place = ({ time, value }: Point) => [plot.valToPos(time, "x", true), plot.valToPos(scale.heightOf(value), "y", true)];
  context.save();
  context.lineWidth = 1.5 * devicePixelRatio;
  for (const line of lines) {
    const { marks, dots } = symbolsOf(line, scale);
    context.strokeStyle = context.fillStyle = colour(line.colour);
    for (const [x, y] of dots.map(place))
      context.fill(new Path2D(`M${x - size * 0.7} ${y}a1 1 0 0 0 ${size * 1.4} 0a1 1 0 0 0 ${-size * 1.4} 0`));
    for (const [x, y] of marks.map(place))
      context.stroke(new Path2D(`M${x - size} ${y - size}l${2 * size} ${2 * size}m0 ${-2 * size}l${-2 * size} ${2 * size}`));
  }
  context.restore();
}

function shade(plot: uPlot, { from, to }: Span): void {
  const [left, right] = [from, to].map((time) =>
    Math.min(Math.max(plot.valToPos(time, "x", true), plot.bbox.left), plot.bbox.left + plot.bbox.width),
  );
  plot.ctx.fillStyle = colour("page");
  plot.ctx.fillRect(left, plot.bbox.top, right - left, plot.bbox.height);
}

/** Gives each point of any line a column of its own. To uPlot, null breaks a line and undefined does not. */
function columnsOf({ lines, scale }: Picture): uPlot.AlignedData {
  const all = lines.flatMap(({ points }, line) => points.map((point) => ({ line, ...point }))).sort((a, b) => a.time - b.time);
  const heights = (own: number) =>
    all.map(({ line, value }) => (line !== own ? undefined : scale.markOf(value) ? null : scale.heightOf(value)));
  return [all.map(({ time }) => time), ...lines.map((_, line) => heights(line))];
}

/** Returns the words for a line's value nearest to a time. There are none beyond its ends. */
function wordsAt({ points, role }: Line, scale: Scale, time: number, slack: number): string {
  const next = countWhile(points.length, (at) => points[at].time < time);
  const [before, after] = [points[next - 1], points[next]];
  const point = !before || (after && after.time - time < time - before.time) ? after : before;
  if (!point || ((!before || !after) && Math.abs(point.time - time) > slack)) return "";
  return role && scale.markOf(point.value) ? "" : scale.words(point.value, 2);
}

/** Lines over the view's time. A chart is worked out only while it is in sight. */
export class Chart {
  private plot?: uPlot;
  private picture?: Picture;
  private isStale = true;
  private isInSight = false;

  constructor(
    private readonly holder: HTMLElement,
    private readonly view: View,
    private readonly owner: ChartOwner,
  ) {
    const area = () => (this.plot?.over ?? holder).getBoundingClientRect();
    addGestures(holder, view, area, (time, y) => owner.click(time, this.aimedAt(this.plot?.valToPos(time, "x") ?? 0, y)));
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
    this.picture = this.owner.picture();
    this.plot?.destroy();
    this.plot = new uPlot(this.optionsFor(this.picture), columnsOf(this.picture), this.holder);
  }

  private aimedAt(x: number, y: number): Point | undefined {
    const { plot, picture } = this;
    if (!plot || !picture || x < 0) return undefined;
    return aimedAt(picture, { x, y }, ({ time, value }) => ({
      x: plot.valToPos(time, "x"),
      y: plot.valToPos(picture.scale.heightOf(value), "y"),
    }));
  }

  private optionsFor(picture: Picture): uPlot.Options {
    const { scale, lines, sampled } = picture;
    const { from, to, width } = this.view;
    const marks = new Set(lines.flatMap((line) => symbolsOf(line, scale).marks.map(({ value }) => scale.markOf(value) ?? "NaN")));
    const labels = [...scale.ticks.map((tick) => scale.words(tick)), ...marks];
    const heights = [...scale.ticks.map(scale.heightOf), ...[...marks].map((mark) => markHeights[mark])];
    const ticks = ticksOf({ from, to }, this.holder.clientWidth - 100);
    const axis = { stroke: colour("hint"), grid: { stroke: colour("rule"), width: 1 }, ticks: { show: false } };
    const pointed = (plot: uPlot) => ((plot.cursor.left ?? -1) < 0 ? undefined : plot.posToVal(plot.cursor.left ?? 0, "x"));
    const legend = (words: (time: number) => string) => (plot: uPlot) => {
      const time = pointed(plot);
      return time === undefined ? "" : words(time);
    };
    return {
      width: this.holder.clientWidth,
      height: this.owner.height,
      padding: [10, 30, 0, 0],
      scales: { x: { time: false, range: [from, to] }, y: { range: [Math.min(0, ...heights) - 0.04, Math.max(1, ...heights) + 0.04] } },
      cursor: { y: false, points: { show: false }, drag: { x: false }, bind: { dblclick: () => null } },
      axes: [
        { ...axis, size: 28, splits: () => ticks.times, values: (_, times) => times.map((time) => elapsed(time, ticks.step)) },
        { ...axis, size: 20 + 8 * Math.max(...labels.map(({ length }) => length)), splits: () => heights, values: () => labels },
      ],
      series: [
        { label: "time", value: legend((time) => elapsed(time, width / 1000)) },
        ...lines.map((line) => ({
          label: line.label,
          stroke: colour(line.colour),
          width: line.role === "edge" ? 1 : 1.5,
          points: { show: false },
          value: legend((time) => wordsAt(line, scale, time, width / 100)),
        })),
      ],
      bands: lines[0]?.role === "edge" ? [{ series: [1, 2], fill: colour("idle") }] : [],
      hooks: {
        drawClear: [(plot) => sampled && shade(plot, sampled)],
        draw: [(plot) => drawSymbols(plot, picture)],
        setCursor: [
          (plot) => {
            plot.setLegend({ idx: plot.cursor.idx ?? undefined }, false); // uPlot does so only when the nearest column changes
            this.owner.hover?.(this.aimedAt(plot.cursor.left ?? -1, plot.cursor.top ?? 0));
          },
        ],
      },
    };
  }
}
