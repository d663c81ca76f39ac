import { countWhile } from "./arithmetic";

/** A set of ranks, as sorted ranges that neither overlap nor touch. */
export class Ranks {
  private readonly spans: [first: number, last: number][] = [];
  /** For each span, how many ranks those before it have. */
  private readonly before: number[] = [];
  readonly size: number = 0;

  constructor(spans: [number, number][]) {
    for (const [first, last] of spans.filter(([first, last]) => first <= last).sort((a, b) => a[0] - b[0])) {
      const latest = this.spans.at(-1);
      if (latest && first <= latest[1] + 1) latest[1] = Math.max(latest[1], last);
      else this.spans.push([first, last]);
    }
    for (const [first, last] of this.spans) {
      this.before.push(this.size);
      this.size += last - first + 1;
    }
  }

  /** Reads what --rank takes, such as 0,4-7. Throws a SyntaxError for anything else. */
  static parse(text: string): Ranks {
    const words = text.replace(/\s*-\s*/g, "-").match(/[^\s,;]+/g) ?? [];
    return new Ranks(
      words.map((word) => {
        const [, first, last = first] = /^r?(\d{1,9})(?:-r?(\d{1,9}))?$/i.exec(word) ?? [];
        if (!(Number(first) <= Number(last))) throw new SyntaxError(`"${word}" is not a rank or a rising range (write 0,4-7)`);
        return [Number(first), Number(last)];
      }),
    );
  }

  below(limit: number): Ranks {
    return new Ranks(this.spans.map(([first, last]) => [first, Math.min(last, limit - 1)]));
  }

  /** Returns how many ranks of the set come before this one, or -1 if it is not in the set. */
  positionOf(rank: number): number {
    const at = countWhile(this.spans.length, (i) => this.spans[i][0] <= rank) - 1;
    return at >= 0 && rank <= this.spans[at][1] ? this.before[at] + rank - this.spans[at][0] : -1;
  }

  /** Returns how many of the ranks from first to last the set has. */
  countIn(first: number, last: number): number {
    const below = (rank: number) => {
      const at = countWhile(this.spans.length, (i) => this.spans[i][0] < rank) - 1;
      return at < 0 ? 0 : this.before[at] + Math.min(rank, this.spans[at][1] + 1) - this.spans[at][0];
    };
    return below(last + 1) - below(first);
  }

  has(rank: number): boolean {
    return this.positionOf(rank) >= 0;
  }

  at(position: number): number {
    const at = countWhile(this.spans.length, (i) => this.before[i] <= position) - 1;
    return this.spans[at][0] + position - this.before[at];
  }

  toString(): string {
    return this.spans.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
  }
}
