import { countWhile } from "./arithmetic";
import type { Chart } from "./chart";
import { bindControls, showControls } from "./controls";
import { showDetails } from "./details";
import { part } from "./dom";
import { showEvidence } from "./evidence";
import { type Filter, filterOf, findMatches, keyOf } from "./filter";
import type { Lane } from "./lanes";
import { showLeftOut } from "./leftout";
import { List } from "./list";
import { nearest, recordFor } from "./nearest";
import { Numbers } from "./numbers";
import { plotCharts } from "./plots";
import { rowOf } from "./row";
import type { Run } from "./run";
import { type Cause, noFilters, Store } from "./state";
import { Timeline } from "./timeline";
import { View } from "./view";
import { comma, plural } from "./words";

/** Ties the parts of the page together. Each part only changes the state, and is then shown what follows from it. */
export class Explorer {
  private readonly store = new Store((cause) => this.update(cause));
  private readonly view: View;
  private readonly list: List;
  private readonly timeline: Timeline;
  private readonly numbers: Numbers;
  private readonly charts: Chart[];
  private filter: Filter;
  private matches: Uint32Array = new Uint32Array();
  /** What the parts show now. */
  private shown = { filter: "", view: "", record: Number.NaN, charts: "" };
  /** The time that the user looks at, to which a new filter takes the list. */
  private moment: number;
  private updates = 0;

  constructor(private readonly run: Run) {
    this.view = new View(this.store, run.index.span, () => this.moment);
    this.filter = filterOf(this.store.state, this.view);
    this.list = new List({
      rowOf: (record) => rowOf(run, record, this.filter.pattern),
      choose: (record) => this.store.set({ record: String(record), ...this.view.stateWith(run.times[record]) }, "record"),
      moved: (first, last, byUser) => this.followList(first, last, byUser),
    });
    const pick = (time: number) => this.pick(time, undefined);
    const showRecord = (record: number) => this.jumpTo(record);
    this.timeline = new Timeline(run, this.store, this.view, (time, lane) => this.pick(time, lane));
    this.numbers = new Numbers(run, this.store, this.view, showRecord, (record, time) => this.select(record, time));
    this.charts = [this.numbers.chart, ...plotCharts(run.index, this.view, pick)];
    bindControls(run, this.store);
    showEvidence(run, showRecord);
    this.bindLinks();
    this.moment = Number(document.querySelector<HTMLElement>("[data-moment]")?.dataset.moment ?? 0);
  }

  /** Returns -1 for text that is no record's number. */
  private recordOf(text: string): number {
    return /^\d+$/.test(text) && Number(text) < this.run.count ? Number(text) : -1;
  }

  /** Returns the place of the first match that is not before a record. */
  private placeOf(record: number): number {
    return countWhile(this.matches.length, (place) => this.matches[place] < record);
  }

  private isMatch(record: number): boolean {
    return this.matches[this.placeOf(record)] === record;
  }

  /** A record that the filters hide is not selected. */
  private get selected(): number {
    const record = this.recordOf(this.store.state.record);
    return this.isMatch(record) ? record : -1;
  }

  async update(cause: Cause): Promise<void> {
    const { run, view } = this;
    const { state } = this.store;
    const update = ++this.updates;
    const filter = filterOf(state, view);
    showControls({ ...state, number: this.numbers.chosen?.name ?? "" }, [...filter.problems, ...this.numbers.problems]);
    const isNewFilter = keyOf(filter) !== this.shown.filter;
    if (isNewFilter) {
      part("explorer").ariaBusy = "true";
      const matches = await findMatches(run, filter, () => update === this.updates);
      if (!matches || update !== this.updates) return;
      [this.filter, this.matches] = [filter, matches];
      part("shown").textContent = `${comma(matches.length)} of ${plural(run.count + run.leftOut, "record")}`;
      part("to-matches").hidden = matches.length === 0 || matches.length === run.count;
      showLeftOut(run, filter);
    }
    const { selected } = this;
    const wanted = {
      filter: keyOf(filter),
      view: [view.from, view.to].join(),
      record: selected,
      charts: JSON.stringify([view.from, view.to, state.rank, state.number, state.scale]),
    };
    const top = cause === "history" ? this.recordOf(state.top) : -1;
    if (top >= 0) this.restoreList(top);
    else this.moveList(isNewFilter, wanted.view !== this.shown.view, selected !== this.shown.record || cause === "jump", cause);
    if (selected !== this.shown.record) showDetails(run, this.store, selected);
    this.timeline.show(filter, this.matches, selected);
    if (wanted.charts !== this.shown.charts) for (const chart of this.charts) chart.refresh();
    this.shown = wanted;
    part("explorer").ariaBusy = "false";
  }

  private restoreList(top: number): void {
    this.list.show(this.matches, this.placeOf(top), 0);
    this.list.select(this.selected, undefined);
    this.moment = this.run.times[top];
  }

  private moveList(isNewFilter: boolean, isNewView: boolean, isNewRecord: boolean, cause: Cause): void {
    const { run, view, selected, matches } = this;
    const goesToRecord = selected >= 0 && (isNewRecord || isNewView) && view.has(run.times[selected]) && (isNewRecord || cause !== "list");
    const goesToView = !goesToRecord && isNewView && cause !== "list" && !view.isWhole && !(cause === "zoom" && view.has(this.moment));
    if (goesToRecord) this.moment = run.times[selected];
    else if (goesToView) this.moment = view.from;
    // Many records may have one time.
    const place = run.times[selected] === this.moment ? this.placeOf(selected) : run.seek(matches, this.moment);
    if (isNewFilter) this.list.show(matches, place, 0.5);
    if (goesToView) this.list.goTo(place, 0);
    this.list.select(selected, goesToRecord ? place : undefined);
  }

  private followList(first: number, last: number, byUser: boolean): void {
    const [from, to] = [this.run.times[first], this.run.times[last]];
    this.timeline.showInSight(first < 0 ? undefined : { from, to });
    this.store.note({ top: first < 0 ? "" : String(first) });
    if (!byUser || first < 0) return;
    this.moment = (from + to) / 2;
    if (to < this.view.from || from > this.view.to) this.store.set(this.view.stateWith(from), "list");
  }

  /** Selects the match in view that is nearest to a point of the timeline. */
  private pick(time: number, lane: Lane | undefined): void {
    const isInLane = (record: number) => !lane || (this.run.rankOf(record) >= lane.first && this.run.rankOf(record) <= lane.last);
    const record = nearest(this.run, this.matches, time, (record) => isInLane(record) && this.view.has(this.run.times[record]));
    if (record >= 0) {
      this.store.set({ record: String(record) }, "jump");
      return;
    }
    this.moment = time;
    this.list.goTo(this.run.seek(this.matches, time), 0.5);
  }

  /** Drops the filters if they would hide the record. */
  private select(record: number, time = this.run.times[record]): void {
    const filters = this.isMatch(record) ? {} : noFilters;
    this.store.set({ ...filters, record: String(record), ...this.view.stateWith(time) }, "jump");
  }

  private jumpTo(record: number): void {
    this.select(record);
    this.showList();
  }

  private showList(): void {
    part("explorer").scrollIntoView();
    part("list").focus();
  }

  private bindLinks(): void {
    for (const link of document.querySelectorAll<HTMLElement>("[data-moment]")) {
      const { rank, moment, place = "" } = link.dataset;
      const summary = link.parentElement?.textContent ?? "";
      link.addEventListener("click", () => {
        const record = recordFor(this.run, { rank: Number(rank), moment: Number(moment), place, summary });
        if (record >= 0) this.jumpTo(record);
      });
    }
    for (const link of document.querySelectorAll<HTMLElement>("[data-ranks]")) {
      link.addEventListener("click", () => this.store.set({ ...noFilters, rank: link.dataset.ranks }, "jump"));
    }
    part("skip").addEventListener("click", () => this.showList());
    part("to-matches").addEventListener("click", () => {
      const { matches, run } = this;
      this.view.showAround({ from: run.times[matches[0]], to: run.times[matches[matches.length - 1]] });
    });
  }
}
