/** Returns how many places from 0 on pass a test which, once it fails, fails for all later ones. */
export function countWhile(length: number, holds: (place: number) => boolean): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the least of 1, 2 or 5 times a power of ten that is not below least. */
export function roundStep(least: number): number {
  const power = Number(`1e${Math.floor(Math.log10(least))}`);
  return power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
}
