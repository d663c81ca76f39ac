import type { Cell } from "./cells";
import { colour } from "./dom";
import type { Lanes } from "./lanes";
import { ERROR, WARN } from "./words";

/** Returns the name of a cell's colour in page.css, and its opacity. */
function lookOf(cell: Cell, column: number, isGap: boolean): [string, number] {
  if (cell.worst >= ERROR) return ["error", 1];
  if (cell.worst === WARN) return ["warn", 1];
  if (cell.inMPI > 0.5) return ["mpi", 0.85 * cell.inMPI];
  if (cell.busy > 0) return ["busy", 0.4 + 0.6 * cell.busy];
  if (cell.isUnknown) return ["faint", column % 2 === 0 ? 0.5 : 0];
  return ["idle", cell.isAlive && !isGap ? 1 : 0];
}

export function paint(canvas: HTMLCanvasElement, lanes: Lanes, cells: Cell[][]): void {
  canvas.style.height = `${lanes.height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(lanes.height * devicePixelRatio);
  const context = canvas.getContext("2d");
  if (!context) return;
  const colours = new Map(["error", "warn", "mpi", "busy", "idle", "faint", "text", "card"].map((name) => [name, colour(name)]));
  for (const [i, lane] of lanes.all.entries()) {
    // Whole pixels, or seams would show between cells.
    const x = (column: number) => Math.round((column * canvas.width) / cells[i].length);
    const y = (share: number) => Math.round((lane.top + share * lane.height) * devicePixelRatio);
    const fill = (column: number, [name, opacity]: [string, number], from = 0, to = 1) => {
      context.fillStyle = colours.get(name) ?? "";
      context.globalAlpha = opacity;
      context.fillRect(x(column), y(from), x(column + 1) - x(column), y(to) - y(from));
    };
    for (const [column, cell] of cells[i].entries()) {
      fill(column, lookOf(cell, column, lane.absent === lane.size));
      if (cell.isRough && cell.worst < WARN) fill(column, ["card", column % 3 === 0 ? 0.6 : 0.35]);
      // A call can fill a cell, and its record should still show.
      else if (lane.isNamed && cell.inMPI > 0.5 && cell.busy > 0 && cell.worst < WARN) fill(column, ["busy", 1], 0, 0.2);
      if (cell.hasMatch) fill(column, ["text", 1], lane.isNamed ? 0.6 : 0);
    }
  }
}
