const blank = {
  search: "",
  case: "",
  plain: "",
  level: "",
  channel: "",
  rank: "",
  from: "",
  to: "",
  only: "",
  record: "",
  /** The first record in sight in the list. */
  top: "",
  number: "",
  scale: "",
};

/** All that the user has chosen, as it stands in the URL after the #. */
export type State = typeof blank;

export const noFilters: Partial<State> = { search: "", case: "", plain: "", level: "", channel: "", rank: "", only: "" };

/** Who changed the state. Changes that one of them makes in quick succession are one step of Back. */
export type Cause = keyof State | "view" | "zoom" | "list" | "jump" | "history";

const SAME_STEP_MS = 1500;

/** Reads a URL as people type it, too. */
function fromURL(): State {
  const state = { ...blank };
  for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
    const key = name.trim().toLowerCase();
    if (Object.hasOwn(blank, key)) state[key as keyof State] = key === "search" || key === "rank" ? value : value.trim();
  }
  state.level = state.level
    .toLowerCase()
    .replace(/^warning$/, "warn")
    .replace(/^trace$/, "");
  state.scale = state.scale.toLowerCase().replace(/^logarithmic$/, "log");
  for (const key of ["case", "plain", "only"] as const) if (/^(0|no|off|false)$/i.test(state[key])) state[key] = "";
  return state;
}

/** Keeps the state and the URL alike. */
export class Store {
  state = fromURL();
  private last = { cause: "history" as Cause, at: 0 };
  private timer = 0;

  constructor(private readonly changed: (cause: Cause) => void) {
    addEventListener("popstate", ({ state: isOwnStep }) => {
      clearTimeout(this.timer);
      this.timer = 0;
      const { top } = this.state;
      this.state = fromURL();
      // Someone who has typed another time or record into the URL wants to go there.
      if (!isOwnStep && this.state.top === top) this.state.top = "";
      this.last.cause = "history";
      changed("history");
    });
  }

  set(changes: Partial<State>, cause: Cause): void {
    const before = this.hash();
    this.state = { ...this.state, ...changes };
    const continues = cause === this.last.cause && cause !== "jump" && performance.now() - this.last.at < SAME_STEP_MS;
    if (this.hash() !== before && !continues && cause !== "list") {
      if (this.timer) history.replaceState(true, "", before);
      history.pushState(true, "", this.hash());
    } else {
      this.writeSoon();
    }
    this.last = { cause, at: performance.now() };
    this.changed(cause);
  }

  /** Keeps in the URL what the page shows already. */
  note(changes: Partial<State>): void {
    this.state = { ...this.state, ...changes };
    this.writeSoon();
  }

  /** Browsers refuse to change the URL as often as a pointer moves. */
  private writeSoon(): void {
    this.timer ||= setTimeout(() => {
      this.timer = 0;
      history.replaceState(true, "", this.hash());
    }, 350);
  }

  private hash(): string {
    return `#${new URLSearchParams(Object.entries(this.state).filter(([, value]) => value !== ""))}`.replaceAll("%2C", ",");
  }
}
