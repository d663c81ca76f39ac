import { outputChannels, type Run } from "./run";
import { sortedBy, type Values } from "./values";

/**
 * A program's buffer lets its lines out in batches, which would each be drawn as one upright stroke. So if most values came
 * together with others, this spreads each batch evenly over the time since the one before. Otherwise it returns nothing.
 */
export function spread(run: Run, all: Values, channel: string): Values | undefined {
  if (!outputChannels.includes(channel)) return undefined;
  const batches: { since: number; places: number[] }[] = [];
  const latest = new Map<number, { time: number; since: number; places: number[] }>();
  for (let record = 0, at = 0; at < all.records.length; record++) {
    if (run.statement(record).channel !== channel) continue;
    const [rank, time] = [run.rankOf(record), run.times[record]];
    let batch = latest.get(rank);
    if (!batch || batch.time !== time) {
      batch = { time, since: batch?.time ?? run.ranks.get(rank)?.first ?? 0, places: [] };
      latest.set(rank, batch);
    }
    for (; all.records[at] === record; at++) if (batch.places.push(at) === 1) batches.push(batch);
  }
  if (2 * batches.length > all.times.length) return undefined;
  const times = all.times.slice();
  for (const { since, places } of batches) {
    for (const [i, at] of places.entries()) times[at] = since + ((times[at] - since) * (i + 1)) / places.length;
  }
  return sortedBy({ ...all, times }, times);
}
