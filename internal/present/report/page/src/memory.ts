import { Chart } from "./chart";
import { colour } from "./dom";
import type { Index } from "./index";
import type { Unit } from "./scale";
import type { View } from "./view";

function unitFor(bytes: number): Unit {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return { size: 1024 ** power, name: ["B", "KB", "MB", "GB", "TB"][power] };
}

/** Returns a chart for each space of memory. */
export function memoryCharts({ memory, span }: Index, view: View, pick: (time: number) => void): Chart[] {
  return [...document.querySelectorAll<HTMLElement>("#memory .chart")].map((holder, i) => {
    const { most, median } = memory[i];
    // Each value holds from the start of its column to the end.
    const times = most.flatMap((_, column) => [column, column + 0.999].map((at) => (at * span) / most.length));
    const line = (label: string, name: string, values: number[]) => ({
      label,
      colour: colour(name),
      values: values.flatMap((v) => [v, v]),
    });
    return new Chart(
      holder,
      view,
      () => ({ times, lines: [line("largest", "busy", most), line("median", "mpi", median)], unit: unitFor(Math.max(...most)) }),
      pick,
    );
  });
}
