/** Some records, from the format that block.go describes. */
export interface Block {
  /** Microseconds since 1970, on each host's own clock. */
  times: Float64Array;
  origins: Uint32Array;
  shapeOf: Uint32Array;
  /** Level, channel and place of each shape. */
  heads: string[];
  texts: string[];
}

const END = 0;
const HOLE = 1;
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

/** Where the parts of the shapes lie in a block's bytes. */
interface Shapes {
  heads: string[];
  textAt: Uint32Array;
  firstColumn: Uint32Array;
  /** Where the next number of each column is. */
  columns: Uint32Array;
}

export function decode(bytes: Uint8Array): Block {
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
  const shapes = readShapes(reader, shapeCount);
  const texts = utf8.decode(fillHoles(bytes, shapes, shapeOf, new Uint8Array(textBytes))).split("\0", count);
  return { times, origins, shapeOf, heads: shapes.heads, texts };
}

function readShapes(reader: Reader, count: number): Shapes {
  const { bytes } = reader;
  const [textAt, firstColumn] = [new Uint32Array(count), new Uint32Array(count)];
  const heads: string[] = [];
  const columns: number[] = [];
  for (let shape = 0; shape < count; shape++) {
    const headEnd = bytes.indexOf(TAB, bytes.indexOf(TAB, reader.at) + 1);
    heads.push(utf8.decode(bytes.subarray(reader.at, headEnd)));
    textAt[shape] = headEnd + 1;
    firstColumn[shape] = columns.length;
    const textEnd = bytes.indexOf(END, headEnd);
    reader.at = textEnd + 1;
    for (let at = headEnd; at < textEnd; at++) {
      if (bytes[at] !== HOLE) continue;
      const length = reader.varint();
      columns.push(reader.at);
      reader.at += length;
    }
  }
  return { heads, textAt, firstColumn, columns: Uint32Array.from(columns) };
}

function fillHoles(bytes: Uint8Array, { textAt, firstColumn, columns }: Shapes, shapeOf: Uint32Array, out: Uint8Array): Uint8Array {
  let written = 0;
  for (let i = 0; i < shapeOf.length; i++) {
    let column = firstColumn[shapeOf[i]];
    for (let at = textAt[shapeOf[i]], byte = HOLE; byte > END; at++) {
      byte = bytes[at];
      if (byte !== HOLE) {
        out[written++] = byte;
        continue;
      }
      let from = columns[column];
      while (bytes[from] > END) out[written++] = bytes[from++];
      columns[column++] = from + 1;
    }
  }
  return out;
}
