// @ts-check
"use strict";

/** @param {string} id */
const control = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

const rows = [...document.querySelectorAll("#messages tbody tr")].map((element) => {
  const row = /** @type {HTMLTableRowElement} */ (element);
  const ranks = (row.dataset.ranks ?? "").split(",").map((span) => span.split("-").map(Number));
  return { row, ranks, level: Number(row.dataset.level), channel: row.cells[2].textContent, text: [...row.cells].slice(5).map((cell) => cell.textContent).join(" ").toLowerCase() };
});

function filter() {
  const words = control("search").value.toLowerCase().split(/\s+/);
  const level = Number(control("level").value), channel = control("channel").value, rank = control("rank").valueAsNumber;
  let shown = 0;
  for (const r of rows) {
    const hasRank = Number.isNaN(rank) || r.ranks.some(([first, last = first]) => first <= rank && rank <= last);
    r.row.hidden = !(r.level >= level && (!channel || r.channel === channel) && hasRank && words.every((word) => r.text.includes(word)));
    shown += r.row.hidden ? 0 : 1;
  }
  control("shown").value = `${shown} of ${rows.length}`;
}
control("filters").addEventListener("input", filter);
filter();

for (const image of control("activity").querySelectorAll("img")) {
  const names = image.dataset.rows?.split(";").slice(0, -1) ?? [image.alt];
  /** @param {MouseEvent} event */
  const nameAt = (event) => names[Math.min(Math.max(Math.floor(event.offsetY / image.clientHeight * names.length), 0), names.length - 1)];
  image.addEventListener("mousemove", (event) => {
    const seconds = event.offsetX / image.clientWidth * Number(control("activity").dataset.nanos) / 1e9;
    control("pointed").value = `${nameAt(event)} after ${Number(seconds.toPrecision(4))} s; click for its messages`;
  });
  image.addEventListener("mouseleave", () => { control("pointed").value = ""; });
  image.addEventListener("click", (event) => {
    control("rank").value = nameAt(event).match(/\d+/)?.[0] ?? "";
    filter();
    control("messages").scrollIntoView();
  });
}
