import { roundStep } from "./arithmetic";
import type { State, Store } from "./state";

/** A stretch of the run, in microseconds since its start. */
export interface Span {
  from: number;
  to: number;
}

const NARROWEST = 10;

/** The stretch of time that the timeline and the charts show. The URL has it in seconds. */
export class View implements Span {
  constructor(
    private readonly store: Store,
    private readonly span: number,
    /** The time that the user looks at. */
    private readonly moment: () => number,
  ) {}

  get from(): number {
    return Math.max(Math.min(micros(this.store.state.from) || 0, this.span - NARROWEST), 0);
  }

  get to(): number {
    const to = micros(this.store.state.to);
    return to > this.from ? Math.min(to, this.span) : this.span;
  }

  get width(): number {
    return this.to - this.from;
  }

  get isWhole(): boolean {
    return this.width === this.span;
  }

  has(time: number): boolean {
    return this.isWhole || (time >= this.from && time <= this.to);
  }

  /** Returns the state for a stretch, moved into the run if it sticks out. */
  stateOf(from: number, width: number): Partial<State> {
    const kept = Math.round(Math.max(width, NARROWEST));
    if (kept >= this.span) return { from: "", to: "" };
    const start = Math.min(Math.max(Math.round(from), 0), this.span - kept);
    return { from: String(start / 1e6), to: String((start + kept) / 1e6) };
  }

  /** Returns the state that brings a time into view, at the same zoom. */
  stateWith(time: number): Partial<State> {
    return this.has(time) ? {} : this.stateOf(time - this.width / 2, this.width);
  }

  show(from: number, width: number): void {
    this.store.set(this.stateOf(from, width), "view");
  }

  /** Shows a stretch with some room around it. It may be a single moment. */
  showAround({ from, to }: Span): void {
    const margin = to > from ? (to - from) / 20 + 1 : this.span / 200;
    this.show(from - margin, to - from + 2 * margin);
  }

  pan(widths: number): void {
    this.show(this.from + widths * this.width, this.width);
  }

  /** The time at this share of the width stays where it is. Without a pointer, that is the one that the user looks at. */
  zoom(factor: number, share = this.has(this.moment()) ? (this.moment() - this.from) / this.width : 0.5): void {
    this.store.set(this.stateOf(this.from + this.width * share * (1 - 1 / factor), this.width / factor), "zoom");
  }

  /** Returns an action that shows the whole run, with the record that is selected now. */
  resetter(): () => void {
    const { record } = this.store.state;
    return () => this.store.set({ from: "", to: "", record }, "view");
  }
}

const micros = (seconds: string): number => Math.round(Number(seconds) * 1e6);

const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((seconds) => seconds * 1e6);

/** Returns round times for an axis of so many pixels, and their distance. */
export function ticksOf({ from, to }: Span, pixels: number): { times: number[]; step: number } {
  const least = Math.max((to - from) / Math.max(pixels / 110, 2), 1);
  const step = least < 1e6 ? roundStep(least) : (steps.find((step) => step >= least) ?? Math.ceil(least / 86400e6) * 86400e6);
  const times: number[] = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) times.push(time);
  return { times, step };
}
