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
/** About the shortest thumb of a scroll bar, with the arrow beside it. */
const LEAST_THUMB = 40;

/**
 * A scrolling list of any length. Rows are as tall as their text needs, and only those near the window exist.
 * Empty room above and below stands for the others, at one height each.
 */
export class List {
  private readonly box = part("list");
  private readonly drawn = make("div", "");
  private readonly sheet = make("div", "sheet", this.drawn);
  private records: Uint32Array = new Uint32Array();
  /** The place in records of the first drawn row. */
  private first = 0;
  private selected = -1;
  /** The last scrollTop that was not the user's. */
  private ownTop = 0;
  private isThumbHeld = false;

  constructor(private readonly owner: ListOwner) {
    this.box.replaceChildren(this.sheet);
    this.box.addEventListener("mousedown", (event) => {
      this.isThumbHeld = this.isOnThumb(event) && this.drawn.childElementCount < this.records.length;
    });
    for (const type of ["mouseup", "wheel", "keydown", "blur"])
      addEventListener(type, () => this.releaseThumb(), { capture: type !== "blur" });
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

  /** Shows other records, and goes to one of them. */
  show(records: Uint32Array, place: number, share: number): void {
    this.records = records;
    this.goTo(place, share);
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
    const { rows } = this;
    for (const [i, row] of rows.entries()) [row.ariaPosInSet, row.ariaSetSize] = [String(this.first + i + 1), String(this.records.length)];
    this.markSelected();
    const row = rows[place - this.first];
    if (row && this.isThumbHeld) {
      // The thumb would slip from under the pointer if the height or scrollTop changed, so the rows move instead.
      this.drawn.style.marginTop = `${this.box.scrollTop + top(row) - (row.offsetTop - this.drawn.offsetTop)}px`;
    } else {
      this.drawn.style.marginTop = `${Math.round(this.first * this.unit)}px`;
      this.sheet.style.height = `${this.drawn.offsetTop + this.drawn.offsetHeight + Math.round((this.records.length - end) * this.unit)}px`;
      if (row) this.box.scrollTop = row.offsetTop - top(row);
    }
    this.ownTop = this.box.scrollTop;
  }

  /** How far down the thumb is, from 0 to 1. */
  private get share(): number {
    const { scrollTop, scrollHeight, clientHeight } = this.box;
    return Math.min(Math.max(scrollTop / (scrollHeight - clientHeight), 0), 1);
  }

  /** A press elsewhere on the scroll bar turns a page. */
  private isOnThumb({ target, offsetY }: MouseEvent): boolean {
    const { clientHeight, scrollHeight } = this.box;
    const thumb = Math.max((clientHeight * clientHeight) / scrollHeight, LEAST_THUMB);
    return target === this.box && Math.abs(offsetY - thumb / 2 - this.share * (clientHeight - thumb)) < thumb / 2 + LEAST_THUMB / 2;
  }

  private releaseThumb(): void {
    if (!this.isThumbHeld) return;
    this.isThumbHeld = false;
    this.redrawInPlace();
  }

  private redrawInPlace(): void {
    const [first] = this.inSight();
    const offset = this.rows[first - this.first].offsetTop - this.box.scrollTop;
    this.draw(first, () => offset);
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
    if (this.isThumbHeld) {
      this.goTo(Math.round(this.share * (this.records.length - 1)), this.share);
    } else if (scrollTop + clientHeight >= scrollHeight - 1 && end < this.records.length) {
      this.goTo(this.records.length - 1, 1);
    } else if (scrollTop < top) {
      this.draw(Math.floor(scrollTop / this.unit), () => 0);
    } else if (scrollTop >= top + height) {
      this.draw(Math.min(end + Math.floor((scrollTop - top - height) / this.unit), this.records.length - 1), () => 0);
    } else if ((this.first > 0 && first < this.first + REACH / 4) || (end < this.records.length && last > end - REACH / 4)) {
      this.redrawInPlace();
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
