import { byId, part } from "./dom";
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
  part("clear").addEventListener("click", () => store.set({ ...noFilters, from: "", to: "" }, "jump"));
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    control("search").focus();
  });
}

export function showControls(state: State, problems: string[]): void {
  for (const key of keys) {
    const c = control(key);
    if (isCheckbox(c)) c.checked = state[key] !== "";
    else if (c.value !== state[key]) c.value = state[key]; // setting the same value would move the caret
  }
  for (const key of ["level", "scale"] as const) control(key).value ||= ""; // a value that no option has leaves the box blank
  const unknown = control("channel").value === state.channel ? [] : [`No record has the channel ${state.channel}.`];
  part("problems").textContent = [...problems, ...unknown].join(" ");
}
