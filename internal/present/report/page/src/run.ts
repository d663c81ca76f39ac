import { countWhile } from "./arithmetic";
import { type Block, decode, inflate, wordsOf } from "./blocks";
import type { Gap, Index, Rank } from "./index";

export interface Statement {
  level: number;
  channel: string;
  place: string;
}

/** The channels with the calls by which ranks meet. */
export const callChannels = ["mpi", "torch"];
/** The channels with what a program has printed. */
export const outputChannels = ["stdout", "stderr"];

/** The run and its records. A record is a number, from 0 in time order, with a place in each column. */
export class Run {
  readonly times: Float64Array;
  readonly originOf: Uint32Array;
  readonly statementOf: Uint32Array;
  /** How long a call of MPI or PyTorch took until its record, and 0 for other records. */
  readonly took: Float32Array;
  /** Message and fields, as the text format writes them. */
  texts: string[];
  readonly statements: Statement[] = [];
  readonly ranks: Map<number, Rank>;
  readonly gapBefore = new Map<number, Gap>();
  /** The records that are left out. */
  readonly leftOut: number;
  private readonly blocks: Pick<Block, "shapeOf" | "columns">[];
  /** For each record in the order of the blocks, its number. It is not there if the two orders agree. */
  private readonly placeOf?: Uint32Array;

  constructor(
    readonly index: Index,
    blocks: Block[],
  ) {
    this.texts = ([] as string[]).concat(...blocks.map((block) => block.texts));
    const count = this.texts.length;
    this.times = new Float64Array(count);
    this.originOf = new Uint32Array(count);
    this.statementOf = new Uint32Array(count);
    this.took = new Float32Array(count);
    this.ranks = new Map(index.ranks.map((rank) => [rank.rank, rank]));
    const statementIds = new Map<string, number>();
    const zeroOfOrigin = index.origins.map(([rank]) => index.began + (this.ranks.get(rank)?.ahead ?? 0));
    let first = 0;
    for (const block of blocks) {
      this.take(block, first, statementIds, zeroOfOrigin);
      first += block.texts.length;
    }
    this.blocks = blocks.map(({ shapeOf, columns }) => ({ shapeOf, columns }));
    this.placeOf = this.sort();
    this.leftOut = index.gaps.reduce((sum, gap) => sum + gap.records, 0);
    for (const gap of index.gaps) if (gap.before >= 0) this.gapBefore.set(this.placeOf?.[gap.before] ?? gap.before, gap);
  }

  get count(): number {
    return this.texts.length;
  }

  rankOf(record: number): number {
    return this.index.origins[this.originOf[record]][0];
  }

  /** Returns the name of the worker or helper that has logged a record, or "". */
  childOf(record: number): string {
    return this.index.children[this.index.origins[this.originOf[record]][2]]?.name ?? "";
  }

  /** Calls each with every value of a quantity as it was logged. The records come in no order, but the values of one do. */
  eachWord(quantity: number, each: (record: number, word: string) => void): void {
    let first = 0;
    for (const { shapeOf, columns } of this.blocks) {
      const ofShape: { words: string[][]; taken: number }[] = [];
      for (const column of columns.filter((column) => column.quantity === quantity)) {
        ofShape[column.shape] ??= { words: [], taken: 0 };
        ofShape[column.shape].words.push(wordsOf(column));
      }
      for (let i = 0; i < shapeOf.length && ofShape.length > 0; i++) {
        const own = ofShape[shapeOf[i]];
        if (!own) continue;
        for (const words of own.words) each(this.placeOf?.[first + i] ?? first + i, words[own.taken]);
        own.taken++;
      }
      first += shapeOf.length;
    }
  }

  statement(record: number): Statement {
    return this.statements[this.statementOf[record]];
  }

  /** Returns the first place in records that is not before time, or their length. */
  seek(records: Uint32Array, time: number): number {
    return countWhile(records.length, (place) => this.times[records[place]] < time);
  }

  private take(
    { times, origins, shapeOf, heads, texts }: Block,
    first: number,
    statementIds: Map<string, number>,
    zeroOfOrigin: number[],
  ): void {
    this.originOf.set(origins, first);
    const statementOfShape = heads.map((head) => {
      if (!statementIds.has(head)) {
        const [channel, place] = head.slice(1).split("\t");
        statementIds.set(head, this.statements.push({ level: Number(head[0]), channel, place }) - 1);
      }
      return statementIds.get(head) ?? 0;
    });
    const isCall: boolean[] = [];
    for (let i = 0; i < texts.length; i++) {
      const [shape, text] = [shapeOf[i], texts[i]];
      isCall[shape] ??=
        callChannels.includes(this.statements[statementOfShape[shape]].channel) &&
        /[\t ]call=.* duration_ns=/.test(text) &&
        !/ state=/.test(text);
      this.times[first + i] = times[i] - zeroOfOrigin[origins[i]];
      this.statementOf[first + i] = statementOfShape[shape];
      if (isCall[shape]) this.took[first + i] = digitsAfter(" duration_ns=", text) / 1000;
    }
  }

  /** Corrected clocks and late records leave the blocks out of order. Returns where each record went, if any moved. */
  private sort(): Uint32Array | undefined {
    const { times } = this;
    if (times.every((time, i) => i === 0 || times[i - 1] <= time)) return undefined;
    const order = Array.from(this.texts.keys()).sort((a, b) => times[a] - times[b]);
    for (const column of [times, this.originOf, this.statementOf, this.took]) {
      const unsorted = column.slice();
      for (let i = 0; i < order.length; i++) column[i] = unsorted[order[i]];
    }
    this.texts = order.map((record) => this.texts[record]);
    const placeOf = new Uint32Array(order.length);
    for (let i = 0; i < order.length; i++) placeOf[order[i]] = i;
    return placeOf;
  }
}

function digitsAfter(key: string, text: string): number {
  let value = 0;
  for (let at = text.lastIndexOf(key) + key.length; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit < 0 || digit > 9) break;
    value = value * 10 + digit;
  }
  return value;
}

export async function load(): Promise<Run> {
  const [indexBytes, ...blocks] = [...document.querySelectorAll("script.index, script.block")].map(inflate);
  const index: Index = JSON.parse(new TextDecoder().decode(await indexBytes));
  const listed = new Set(index.quantities.map(({ id }) => id));
  return new Run(index, await Promise.all(blocks.map(async (bytes) => decode(await bytes, listed))));
}
