import { countWhile } from "./arithmetic";
import { type Block, decode, inflate } from "./blocks";
import type { Gap, Index, Rank } from "./index";

export interface Statement {
  level: number;
  channel: string;
  place: string;
}

/** One text of a shape, and how many records of a block have that shape. */
export interface Sample {
  channel: string;
  text: string;
  records: number;
}

/** The run and its records. A record is a number, from 0 in time order, with a place in each column. */
export class Run {
  readonly times: Float64Array;
  readonly originOf: Uint32Array;
  readonly statementOf: Uint32Array;
  /** How long an MPI call took until its record, and 0 for other records. */
  readonly took: Float32Array;
  /** Message and fields, as the text format writes them. */
  texts: string[];
  readonly statements: Statement[] = [];
  readonly samples: Sample[] = [];
  readonly ranks: Map<number, Rank>;
  readonly gapBefore = new Map<number, Gap>();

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
    const placeOf = this.sort();
    for (const gap of index.gaps) if (gap.before >= 0) this.gapBefore.set(placeOf?.[gap.before] ?? gap.before, gap);
  }

  get count(): number {
    return this.texts.length;
  }

  rankOf(record: number): number {
    return this.index.origins[this.originOf[record]][0];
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
    const firstSample = this.samples.length;
    const isCall = new Uint8Array(heads.length);
    for (let i = 0; i < texts.length; i++) {
      const [shape, text] = [shapeOf[i], texts[i]];
      // Shapes are numbered as they first occur.
      if (firstSample + shape === this.samples.length) {
        const { channel } = this.statements[statementOfShape[shape]];
        this.samples.push({ channel, text, records: 0 });
        isCall[shape] = Number(channel === "mpi" && /[\t ]call=.* duration_ns=/.test(text) && !/ state=/.test(text));
      }
      this.samples[firstSample + shape].records++;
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
  const [index, ...blocks] = [...document.querySelectorAll("script.index, script.block")].map(inflate);
  return new Run(JSON.parse(new TextDecoder().decode(await index)), await Promise.all(blocks.map(async (bytes) => decode(await bytes))));
}
