import { Chart, type Picture } from "./chart";
import type { Index, Plot } from "./index";
import { pictureOf } from "./lines";
import { BINS } from "./points";
import { scaleOf, type Unit } from "./scale";
import { valuesFor, where } from "./values";
import type { Span, View } from "./view";

function unitFor(unit: Plot["unit"], most: number): Unit {
  const power = unit === "" ? 0 : Math.min(Math.floor(Math.log2(Math.max(most, 1)) / 10), 4);
  return { size: 1024 ** power, name: ["", "Ki", "Mi", "Gi", "Ti"][power] + unit };
}

/** Reads all curves at the same times. Each reading has the most since the one before, so that no peak is missed. */
function pictureOfPlot({ unit, curves }: Plot, span: Span): Picture {
  const [all, width] = [valuesFor(BINS * curves.length), (span.to - span.from) / BINS];
  let most = 0;
  for (let bin = 0, at = 0; bin < BINS; bin++) {
    const time = span.from + bin * width;
    for (const [owner, { from, to, step, values }] of curves.entries()) {
      const [first, end] = [Math.max(Math.floor((time - from) / step), 0), Math.ceil((time + width - from) / step)];
      all.times[at] = time + width / 2;
      all.owners[at] = owner;
      all.values[at] = time < to ? Math.max(...values.slice(first, Math.max(end, 0))) : -Infinity;
      most = Math.max(most, all.values[at++]);
    }
  }
  const known = where(all, (at) => all.values[at] >= 0);
  const scale = scaleOf(0, most || 1, false, unitFor(unit, most));
  return pictureOf(known, span, scale, { nameOf: (owner) => curves[owner].name, pinned: [] });
}

/** Returns the charts of use and of allocations. */
export function plotCharts({ plots }: Index, view: View, pick: (time: number) => void): Chart[] {
  return [...document.querySelectorAll<HTMLElement>("#use .chart, #memory .chart")].map(
    (holder, i) => new Chart(holder, view, { height: 150, picture: () => pictureOfPlot(plots[i], view), click: pick }),
  );
}
