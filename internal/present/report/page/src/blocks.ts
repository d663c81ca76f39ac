/** Some records, from the format that block.go describes. */
export interface Block {
  /** Microseconds since 1970, on each host's own clock. */
  times: Float64Array;
  origins: Uint32Array;
  shapeOf: Uint32Array;
  /** Level, channel and place of each shape. */
  heads: string[];
  texts: string[];
  columns: Column[];
}

/** The numbers in one hole of a shape, one for each of its records. */
export interface Column {
  shape: number;
  quantity: number;
  bytes: Uint8Array;
}

const END = 0;
/** The bytes from 1 up to this stand for holes. */
const LAST_HOLE = 2;
const TAB = 9;
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** Returns the bytes that an element of the page stores, and drops the element to free its memory. */
export async function inflate(element: Element): Promise<Uint8Array> {
  const binary = atob(element.textContent ?? "");
  element.remove();
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const inflated = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(inflated).arrayBuffer());
}

class Reader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte >= 128)) return value;
    }
  }

  varints(count: number): Uint32Array {
    const values = new Uint32Array(count);
    for (let i = 0; i < count; i++) values[i] = this.varint();
    return values;
  }
}

/** Where the parts of the shapes lie in a block's bytes. A piece is the text before a hole, or after the last. */
interface Shapes {
  heads: string[];
  columns: Column[];
  /** For each shape, and one more. */
  firstPiece: Uint32Array;
  pieceFrom: Uint32Array;
  pieceTo: Uint32Array;
  /** Where the next number for the hole after each piece is. */
  next: Uint32Array;
}

/** Keeps the columns of the listed quantities. */
export function decode(bytes: Uint8Array, listed: Set<number>): Block {
  const reader = new Reader(bytes);
  const [count, shapeCount, textBytes] = reader.varints(3);
  const times = new Float64Array(count);
  for (let i = 0, time = 0; i < count; i++) {
    const zigzag = reader.varint();
    time += zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    times[i] = time;
  }
  const origins = reader.varints(count);
  const shapeOf = reader.varints(count);
  const shapes = readShapes(reader, shapeCount, listed);
  const texts = utf8.decode(fillHoles(bytes, shapes, shapeOf, textBytes)).split("\0", count);
  return { times, origins, shapeOf, heads: shapes.heads, texts, columns: shapes.columns };
}

export const wordsOf = ({ bytes }: Column): string[] => utf8.decode(bytes.subarray(0, -1)).split("\0");

function readShapes(reader: Reader, count: number, listed: Set<number>): Shapes {
  const { bytes } = reader;
  const firstPiece = new Uint32Array(count + 1);
  const heads: string[] = [];
  const columns: Column[] = [];
  const [from, to, next]: number[][] = [[], [], []];
  for (let shape = 0; shape < count; shape++) {
    const headEnd = bytes.indexOf(TAB, bytes.indexOf(TAB, reader.at) + 1);
    const textEnd = bytes.indexOf(END, headEnd);
    heads.push(utf8.decode(bytes.subarray(reader.at, headEnd)));
    reader.at = textEnd + 1;
    from.push(headEnd + 1);
    for (let at = headEnd; at < textEnd; at++) {
      if (bytes[at] > LAST_HOLE) continue;
      const [quantity, length] = [reader.varint(), reader.varint()];
      if (listed.has(quantity)) columns.push({ shape, quantity, bytes: bytes.subarray(reader.at, reader.at + length) });
      to.push(at);
      from.push(at + 1);
      next.push(reader.at);
      reader.at += length;
    }
    next.push(0);
    firstPiece[shape + 1] = to.push(textEnd + 1);
  }
  return { heads, columns, firstPiece, pieceFrom: Uint32Array.from(from), pieceTo: Uint32Array.from(to), next: Uint32Array.from(next) };
}

/** Returns all texts, each with its end. Most of the time of opening a page is spent here, so it copies four bytes at once. */
function fillHoles(block: Uint8Array, { firstPiece, pieceFrom, pieceTo, next }: Shapes, shapeOf: Uint32Array, length: number): Uint8Array {
  const [bytes, out] = [new Uint8Array(block.length + 4), new Uint8Array(length + 4)];
  bytes.set(block);
  const [source, target] = [new DataView(bytes.buffer), new DataView(out.buffer)];
  let written = 0;
  for (let i = 0; i < shapeOf.length; i++) {
    for (let piece = firstPiece[shapeOf[i]], last = firstPiece[shapeOf[i] + 1] - 1; ; piece++) {
      const from = pieceFrom[piece];
      const size = pieceTo[piece] - from;
      for (let at = 0; at < size; at += 4) target.setInt32(written + at, source.getInt32(from + at, true), true);
      written += size;
      if (piece === last) break;
      let at = next[piece];
      while (bytes[at] > END) out[written++] = bytes[at++];
      next[piece] = at + 1;
    }
  }
  return out.subarray(0, length);
}
