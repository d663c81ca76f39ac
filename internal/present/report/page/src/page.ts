import { part } from "./dom";
import { Explorer } from "./explorer";
import { load } from "./run";

load()
  .then((run) => new Explorer(run).update("history"))
  .catch((error: unknown) => {
    part("left-out").textContent = `The records cannot be shown: ${error}. hpclog cat prints them.`;
    part("explorer").ariaBusy = "false";
    throw error;
  });
