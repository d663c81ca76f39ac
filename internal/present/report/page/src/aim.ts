import type { Picture } from "./chart";
import type { Point } from "./points";

export interface Pixel {
  x: number;
  y: number;
}

/** A stroke that is narrower and taller than this is the flank of a spike. */
const SPIKE_PIXELS = 8;

const distance = (a: Pixel, b: Pixel): number => Math.hypot(a.x - b.x, a.y - b.y);

function distanceToStroke(pointer: Pixel, a: Pixel, b: Pixel): number {
  const [x, y] = [b.x - a.x, b.y - a.y];
  const share = Math.min(Math.max(((pointer.x - a.x) * x + (pointer.y - a.y) * y) / (x * x + y * y) || 0, 0), 1);
  return distance(pointer, { x: a.x + share * x, y: a.y + share * y });
}

/** Returns how far a point lies above or below the middle one of its neighbours. */
function rise(pixels: Pixel[], at: number): number {
  const around = pixels.slice(Math.max(at - 10, 0), at + 11).map(({ y }) => y);
  return Math.abs(pixels[at].y - around.sort((a, b) => a - b)[around.length >> 1]);
}

/** Returns the point that a pointer means: the nearer end of the nearest stroke or, anywhere on a spike, its tip. */
export function aimedAt({ lines, scale }: Picture, pointer: Pixel, pixelOf: (point: Point) => Pixel): Point | undefined {
  let best: { point: Point; distance: number } | undefined;
  for (const { points } of lines) {
    const pixels = points.map(pixelOf);
    for (const [at, point] of points.entries()) {
      if (point.record < 0) continue;
      const next = at + 1 < points.length && !scale.markOf(point.value) && !scale.markOf(points[at + 1].value) ? at + 1 : at;
      const [a, b] = [pixels[at], pixels[next]];
      const away = distanceToStroke(pointer, a, b);
      if (best && away >= best.distance) continue;
      const isFlank = b.x - a.x < SPIKE_PIXELS && Math.abs(b.y - a.y) > SPIKE_PIXELS;
      const isFirst = isFlank ? rise(pixels, at) > rise(pixels, next) : distance(pointer, a) <= distance(pointer, b);
      best = { point: isFirst ? point : points[next], distance: away };
    }
  }
  return best?.point;
}
