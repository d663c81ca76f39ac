import { cellsOf } from "./cells";
import { byId, make, onNewLook, part } from "./dom";
import type { Filter } from "./filter";
import { addGestures, viewActions } from "./gestures";
import { noteOf, showLabels } from "./labels";
import { type Lane, type Lanes, lanesOf, nameOf } from "./lanes";
import { paint } from "./paint";
import type { Run } from "./run";
import type { Store } from "./state";
import { type Span, ticksOf, type View } from "./view";
import { elapsed } from "./words";

/** Wide enough that a single warning shows. */
const COLUMN_PIXELS = 3;

/** Each rank over time, with the selected record and the part of the list that is in sight. */
export class Timeline {
  private readonly canvas = byId("lanes", HTMLCanvasElement);
  private lanes?: Lanes;
  private ranks = "";
  private matches?: Uint32Array;
  private inSight?: Span;
  private selected = -1;
  /** What the canvas shows. */
  private drawn = "";

  constructor(
    private readonly run: Run,
    private readonly store: Store,
    private readonly view: View,
    pick: (time: number, lane: Lane | undefined) => void,
  ) {
    const area = () => this.canvas.getBoundingClientRect();
    addGestures(part("timeline"), view, area, (time, y) => pick(time, this.laneAt(y)));
    for (const control of part("zoom").querySelectorAll("button")) control.addEventListener("click", viewActions(view)[control.value]);
    this.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      const lane = this.laneAt(offsetY);
      const time = elapsed(view.from + (offsetX / this.canvas.clientWidth) * view.width, view.width / 1000);
      part("pointed").textContent = lane ? [`${nameOf(lane)} at ${time}`, ...(noteOf(lane)?.slice(1) ?? [])].join(": ") : "";
    });
    part("timeline").addEventListener("pointerleave", () => this.showSpan());
    onNewLook(part("timeline"), () => this.draw());
  }

  /** Shows the filter's ranks. Its matches get a mark, unless they are simply all records of those ranks. */
  show(filter: Filter, matches: Uint32Array, selected: number): void {
    const ranks = filter.ranks?.toString() ?? "all";
    const marked = filter.pattern || filter.level > 0 || filter.channel ? matches : undefined;
    const wanted = [ranks, this.view.from, this.view.to].join();
    if (ranks !== this.ranks) {
      this.lanes = lanesOf(this.run.index, filter.ranks);
      showLabels(this.lanes, (lane) => {
        this.store.set({ rank: ranks === String(lane.first) ? "" : String(lane.first) }, "jump");
        part("timeline").focus(); // the button is about to be replaced
      });
    }
    const isDrawn = wanted === this.drawn && marked === this.matches;
    [this.ranks, this.matches, this.selected, this.drawn] = [ranks, marked, selected, wanted];
    if (isDrawn) this.placeMarkers();
    else this.draw();
  }

  showInSight(span: Span | undefined): void {
    this.inSight = span;
    this.placeMarkers();
  }

  private laneAt(y: number): Lane | undefined {
    return this.lanes?.all.find((lane) => y >= lane.top && y < lane.top + lane.height + (lane.isNamed ? 2 : 0));
  }

  private percent(time: number): number {
    return (100 * (time - this.view.from)) / this.view.width;
  }

  private draw(): void {
    if (!this.lanes) return;
    const { from, to } = this.view;
    const width = this.canvas.clientWidth;
    paint(this.canvas, this.lanes, cellsOf(this.run, this.lanes, { from, to }, Math.ceil(width / COLUMN_PIXELS), this.matches));
    const { times, step } = ticksOf({ from, to }, width);
    const ticks = times.map((time) => {
      const tick = make("span", "", elapsed(time, step));
      tick.style.left = `${this.percent(time)}%`;
      return tick;
    });
    part("ticks").replaceChildren(...ticks);
    this.showSpan();
    this.placeMarkers();
  }

  private showSpan(): void {
    const { from, to, width } = this.view;
    part("pointed").textContent = `${elapsed(from, width / 100)} to ${elapsed(to, width / 100)}`;
  }

  private placeMarkers(): void {
    const time = this.run.times[this.selected];
    part("cursor").hidden = this.selected < 0 || !this.view.has(time);
    part("cursor").style.left = `${this.percent(time)}%`;
    const [from, to] = [Math.max(this.percent(this.inSight?.from ?? NaN), 0), Math.min(this.percent(this.inSight?.to ?? NaN), 100)];
    part("in-sight").hidden = !(from <= to);
    Object.assign(part("in-sight").style, { left: `${from}%`, width: `${to - from}%` });
  }
}
