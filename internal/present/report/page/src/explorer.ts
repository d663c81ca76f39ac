import type { Chart } from "./chart";
import { bindControls, showControls } from "./controls";
import { showDetails } from "./details";
import { byId, part } from "./dom";
import { showEvidence } from "./evidence";
import { type Filter, filterOf, findMatches, keyOf } from "./filter";
import type { Lane } from "./lanes";
import { showLeftOut } from "./leftout";
import { List } from "./list";
import { memoryCharts } from "./memory";
import { Numbers } from "./numbers";
import { rowOf } from "./row";
import type { Run } from "./run";
import { type Cause, noFilters, Store } from "./state";
import { Timeline } from "./timeline";
import { View } from "./view";
import { comma, ERROR, plural } from "./words";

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
    this.numbers = new Numbers(run, this.store, this.view, showRecord, pick);
    this.charts = [this.numbers.chart, ...memoryCharts(run.index, this.view, pick)];
    bindControls(run, this.store);
    showEvidence(run, showRecord);
    this.bindVerdict();
    this.moment = Number(document.querySelector<HTMLElement>("[data-moment]")?.dataset.moment ?? 0);
  }

  private get selected(): number {
    const { record } = this.store.state;
    return /^\d+$/.test(record) && Number(record) < this.run.count ? Number(record) : -1;
  }

  async update(cause: Cause): Promise<void> {
    const { run, view, selected } = this;
    const { state } = this.store;
    const update = ++this.updates;
    const filter = filterOf(state, view);
    const wanted = {
      filter: keyOf(filter),
      view: [view.from, view.to].join(),
      record: selected,
      charts: JSON.stringify([view.from, view.to, state.rank, state.channel, state.number, state.scale]),
    };
    showControls({ ...state, number: this.numbers.chosen?.name ?? "" }, filter);
    const isNewFilter = wanted.filter !== this.shown.filter;
    if (isNewFilter) {
      part("explorer").ariaBusy = "true";
      const matches = await findMatches(run, filter, () => update === this.updates);
      if (!matches || update !== this.updates) return;
      [this.filter, this.matches] = [filter, matches];
      part("shown").textContent = `${comma(matches.length)} of ${plural(run.count, "record")}`;
      showLeftOut(run.index, run.count, filter);
    }
    this.moveList(isNewFilter, wanted.view !== this.shown.view, selected !== this.shown.record || cause === "jump", cause);
    if (selected !== this.shown.record) showDetails(run, this.store, selected);
    this.timeline.show(filter, this.matches, selected);
    if (wanted.charts !== this.shown.charts) for (const chart of this.charts) chart.refresh();
    this.shown = wanted;
    part("explorer").ariaBusy = "false";
  }

  private moveList(isNewFilter: boolean, isNewView: boolean, isNewRecord: boolean, cause: Cause): void {
    const { run, view, selected, matches } = this;
    const goesToRecord = selected >= 0 && (isNewRecord || isNewView) && view.has(run.times[selected]) && (isNewRecord || cause !== "list");
    const goesToView = !goesToRecord && isNewView && cause !== "list" && !view.isWhole && !(cause === "zoom" && view.has(this.moment));
    if (goesToRecord) this.moment = run.times[selected];
    else if (goesToView) this.moment = view.from;
    const first = run.seek(matches, this.moment);
    // Many records may have one time.
    const exact = run.times[selected] === this.moment ? matches.indexOf(selected, first) : -1;
    const place = exact < 0 ? first : exact;
    if (isNewFilter) this.list.show(matches, place);
    if (goesToView) this.list.goTo(place, 0);
    this.list.select(selected, goesToRecord && matches.length > 0 ? Math.min(place, matches.length - 1) : undefined);
  }

  private followList(first: number, last: number, byUser: boolean): void {
    const [from, to] = [this.run.times[first], this.run.times[last]];
    this.timeline.showInSight(first < 0 ? undefined : { from, to });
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

  /** Shows a record, and drops the filters if they would hide it. */
  private jumpTo(record: number): void {
    const filters = this.matches.includes(record) ? {} : noFilters;
    this.store.set({ ...filters, record: String(record), ...this.view.stateWith(this.run.times[record]) }, "jump");
    this.showList();
  }

  private showList(): void {
    part("explorer").scrollIntoView();
    part("list").focus();
  }

  private bindVerdict(): void {
    for (const link of document.querySelectorAll<HTMLElement>("[data-moment]")) {
      const rank = Number(link.dataset.rank);
      link.addEventListener("click", () => {
        const all = new Uint32Array(this.run.count).map((_, record) => record);
        const moment = Number(link.dataset.moment);
        const isOwn = (record: number) => this.run.rankOf(record) === rank;
        // Captured output may have the very time of the failure.
        const isFailure = (record: number) =>
          isOwn(record) && this.run.statement(record).level >= ERROR && Math.abs(this.run.times[record] - moment) <= 1;
        const found = [isFailure, isOwn, () => true].map((holds) => nearest(this.run, all, moment, holds)).find((record) => record >= 0);
        if (found !== undefined) this.jumpTo(found);
      });
    }
    for (const link of document.querySelectorAll<HTMLElement>("[data-ranks]")) {
      link.addEventListener("click", () => this.store.set({ ...noFilters, rank: link.dataset.ranks }, "jump"));
    }
    byId("skip", HTMLButtonElement).addEventListener("click", () => this.showList());
  }
}

/** Returns the record that holds and is nearest in time, or -1. */
function nearest(run: Run, records: Uint32Array, time: number, holds: (record: number) => boolean): number {
  const at = run.seek(records, time);
  const [before, after] = [records.subarray(0, at).findLast(holds), records.subarray(at).find(holds)];
  if (before === undefined || after === undefined) return before ?? after ?? -1;
  return time - run.times[before] < run.times[after] - time ? before : after;
}
