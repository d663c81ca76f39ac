import { byId, part } from "./dom";
import type { Filter } from "./filter";
import type { Run } from "./run";
import { noFilters, type State, type Store } from "./state";

const keys = ["search", "case", "plain", "level", "channel", "rank", "only", "number", "scale"] as const;

const control = (key: keyof State) => part(key) as HTMLInputElement | HTMLSelectElement;

const isCheckbox = (c: HTMLElement): c is HTMLInputElement & { type: "checkbox" } => c instanceof HTMLInputElement && c.type === "checkbox";

/** Lets each control set the part of the state that has its id. */
export function bindControls(run: Run, store: Store): void {
  const channels = new Set([...run.statements, ...run.index.gaps].map(({ channel }) => channel));
  channels.delete("");
  for (const channel of [...channels].sort()) byId("channel", HTMLSelectElement).add(new Option(channel, channel));
  for (const key of keys) {
    const c = control(key);
    c.addEventListener(c instanceof HTMLSelectElement ? "change" : "input", () => {
      store.set({ [key]: isCheckbox(c) && !c.checked ? "" : c.value }, key);
    });
  }
  part("clear").addEventListener("click", () => store.set(noFilters, "jump"));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    control("search").focus();
  });
}

export function showControls(state: State, filter: Filter): void {
  for (const key of keys) {
    const c = control(key);
    if (isCheckbox(c)) c.checked = state[key] !== "";
    else if (c.value !== state[key]) c.value = state[key]; // setting the same value would move the caret
  }
  const unknown = control("channel").value === state.channel ? [] : [`No record has the channel ${state.channel}.`];
  part("problems").textContent = [...filter.problems, ...unknown].join(" ");
}
