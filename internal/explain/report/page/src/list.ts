import { make, onNewLook, part } from "./dom";

export interface ListOwner {
  rowOf(record: number): HTMLElement;
  choose(record: number): void;
  /** The first and last record in sight have changed. */
  moved(first: number, last: number, byUser: boolean): void;
}

/** Rows drawn on each side of the one that is looked at. */
const REACH = 60;
/** Browsers cut off elements that are taller than about twice this. */
const TALLEST = 8e6;
const ROW_HEIGHT = 22;

/**
 * A scrolling list of any length. Rows are as tall as their text needs, and only those near the window exist.
 * Two empty elements stand for the others, at one height each.
 */
export class List {
  private readonly box = part("list");
  private readonly above = make("div", "");
  private readonly drawn = make("div", "");
  private readonly below = make("div", "");
  private records: Uint32Array = new Uint32Array();
  /** The place in records of the first drawn row. */
  private first = 0;
  private selected = -1;
  /** The last scrollTop that was not the user's. */
  private ownTop = 0;

  constructor(private readonly owner: ListOwner) {
    this.box.replaceChildren(this.above, this.drawn, this.below);
    this.box.addEventListener("scroll", () => this.box.scrollTop !== this.ownTop && this.followScroll());
    this.box.addEventListener("keydown", (event) => this.step(event));
    this.drawn.addEventListener("click", ({ target }) => {
      const at = this.rows.findIndex((row) => row.contains(target as Node));
      if (at >= 0) owner.choose(this.records[this.first + at]);
    });
    onNewLook(this.box, () => this.report(false));
  }

  private get rows(): HTMLElement[] {
    return [...this.drawn.children] as HTMLElement[];
  }

  private get unit(): number {
    return Math.min(ROW_HEIGHT, TALLEST / this.records.length);
  }

  /** Shows other records, with the one at this place in the middle. */
  show(records: Uint32Array, place: number): void {
    this.records = records;
    this.goTo(place, 0.5);
  }

  /** Puts the row at this place at a share of the window's height. */
  goTo(place: number, share: number): void {
    const at = Math.max(Math.min(place, this.records.length - 1), 0);
    this.draw(at, (row) => Math.max(this.box.clientHeight - row.offsetHeight, 0) * share);
    this.report(false);
  }

  /** Marks the record, and scrolls as little as shows its place. */
  select(record: number, place: number | undefined): void {
    this.selected = record;
    this.markSelected();
    if (place === undefined) return;
    const [first, last] = this.inSight();
    const row = this.rows[place - this.first];
    const isWhole =
      row && row.offsetTop >= this.box.scrollTop && row.offsetTop + row.offsetHeight <= this.box.scrollTop + this.box.clientHeight;
    if (place < first - 1 || place > last + 1) this.goTo(place, 0.5);
    else if (!isWhole && first !== last) this.goTo(place, place <= first ? 0 : 1);
    else if (place !== first && place !== last && !isWhole) this.goTo(place, 0);
  }

  private draw(place: number, top: (row: HTMLElement) => number): void {
    this.first = Math.max(place - REACH, 0);
    const end = Math.min(place + REACH, this.records.length);
    this.drawn.replaceChildren(...Array.from(this.records.subarray(this.first, end), (record) => this.owner.rowOf(record)));
    this.above.style.height = `${Math.round(this.first * this.unit)}px`;
    this.below.style.height = `${Math.round((this.records.length - end) * this.unit)}px`;
    const { rows } = this;
    for (const [i, row] of rows.entries()) [row.ariaPosInSet, row.ariaSetSize] = [String(this.first + i + 1), String(this.records.length)];
    this.markSelected();
    const row = rows[place - this.first];
    if (row) this.box.scrollTop = row.offsetTop - top(row);
    this.ownTop = this.box.scrollTop;
  }

  private markSelected(): void {
    this.box.removeAttribute("aria-activedescendant");
    for (const [i, row] of this.rows.entries()) {
      row.ariaSelected = String(this.records[this.first + i] === this.selected);
      if (row.ariaSelected === "true") this.box.setAttribute("aria-activedescendant", row.id);
    }
  }

  /** Returns the places of the first and last drawn row that reach into the window. */
  private inSight(): [number, number] {
    const { scrollTop, clientHeight } = this.box;
    const { rows } = this;
    const first = rows.findIndex((row) => row.offsetTop + row.offsetHeight > scrollTop + 1);
    const last = rows.findLastIndex((row) => row.offsetTop < scrollTop + clientHeight - 1);
    return [this.first + Math.max(first, 0), this.first + Math.max(last, 0)];
  }

  private followScroll(): void {
    const { scrollTop, clientHeight, scrollHeight } = this.box;
    const { offsetTop: top, offsetHeight: height } = this.drawn;
    const [first, last] = this.inSight();
    const end = this.first + this.drawn.childElementCount;
    if (scrollTop + clientHeight >= scrollHeight - 1 && end < this.records.length) {
      this.goTo(this.records.length - 1, 1);
    } else if (scrollTop < top) {
      this.draw(Math.floor(scrollTop / this.unit), () => 0);
    } else if (scrollTop >= top + height) {
      this.draw(Math.min(end + Math.floor((scrollTop - top - height) / this.unit), this.records.length - 1), () => 0);
    } else if ((this.first > 0 && first < this.first + REACH / 4) || (end < this.records.length && last > end - REACH / 4)) {
      const offset = this.rows[first - this.first].offsetTop - scrollTop;
      this.draw(first, () => offset);
    }
    this.ownTop = this.box.scrollTop;
    this.report(true);
  }

  private report(byUser: boolean): void {
    const [first, last] = this.inSight();
    this.owner.moved(this.records[first] ?? -1, this.records[last] ?? -1, byUser);
  }

  private step(event: KeyboardEvent): void {
    const [first, last] = this.inSight();
    const page = Math.max(last - first, 1);
    const moves: Record<string, number> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -page,
      PageDown: page,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    };
    const move = moves[event.key];
    if (move === undefined || this.records.length === 0) return;
    event.preventDefault();
    // Without a selection in sight, the first key selects the first row there.
    const current = this.records.subarray(first, last + 1).indexOf(this.selected);
    const place = current < 0 && Math.abs(move) <= 1 ? first : first + Math.max(current, 0) + move;
    this.owner.choose(this.records[Math.min(Math.max(place, 0), this.records.length - 1)]);
  }
}
