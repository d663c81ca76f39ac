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
  number: "",
  scale: "",
};

/** All that the user has chosen, as it stands in the URL after the #. */
export type State = typeof blank;

export const noFilters: Partial<State> = { search: "", level: "", channel: "", rank: "", only: "" };

/** Who changed the state. Changes that one of them makes in quick succession are one step of Back. */
export type Cause = keyof State | "view" | "zoom" | "list" | "jump" | "history";

const SAME_STEP_MS = 1500;

function fromURL(): State {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...blank };
  for (const key of Object.keys(blank) as (keyof State)[]) state[key] = given.get(key) ?? "";
  return state;
}

/** Keeps the state and the URL alike. */
export class Store {
  state = fromURL();
  private last = { cause: "history" as Cause, at: 0 };
  private timer = 0;

  constructor(private readonly changed: (cause: Cause) => void) {
    addEventListener("popstate", () => {
      clearTimeout(this.timer);
      this.timer = 0;
      this.state = fromURL();
      this.last.cause = "history";
      changed("history");
    });
  }

  set(changes: Partial<State>, cause: Cause): void {
    const before = this.hash();
    this.state = { ...this.state, ...changes };
    const continues = cause === this.last.cause && cause !== "jump" && performance.now() - this.last.at < SAME_STEP_MS;
    if (this.hash() !== before && !continues && cause !== "list") {
      if (this.timer) history.replaceState(null, "", before);
      history.pushState(null, "", this.hash());
    } else if (!this.timer) {
      // Browsers refuse to change the URL as often as a pointer moves.
      this.timer = setTimeout(() => {
        this.timer = 0;
        history.replaceState(null, "", this.hash());
      }, 350);
    }
    this.last = { cause, at: performance.now() };
    this.changed(cause);
  }

  private hash(): string {
    return `#${new URLSearchParams(Object.entries(this.state).filter(([, value]) => value !== ""))}`.replaceAll("%2C", ",");
  }
}
