import { make } from "./dom";
import type { View } from "./view";

/** A press that moves less than this is a click. */
const DRAG_PIXELS = 4;

export const viewActions = (view: View): Record<string, () => void> => ({
  ArrowLeft: () => view.pan(-0.25),
  ArrowRight: () => view.pan(0.25),
  "+": () => view.zoom(2),
  "=": () => view.zoom(2),
  "-": () => view.zoom(0.5),
  "0": () => view.show(0, Infinity),
});

/** Lets pointer, wheel and keys zoom and pan. The area is the part of the element over which the view's time runs. */
export function addGestures(element: HTMLElement, view: View, area: () => DOMRect, click: (time: number, y: number) => void): void {
  const selection = make("div", "selection");
  const shareAt = (x: number) => Math.min(Math.max((x - area().left) / area().width, 0), 1);
  let press: { x: number; from: number; pans: boolean; hasMoved: boolean } | undefined;

  element.addEventListener("pointerdown", (event) => {
    const { top, bottom } = area();
    if (event.button !== 0 || (event.target as Element).closest(".u-legend")) return;
    press = { x: event.clientX, from: view.from, pans: event.shiftKey || event.clientY > bottom || event.clientY < top, hasMoved: false };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", ({ clientX }) => {
    if (!press) return;
    press.hasMoved ||= Math.abs(clientX - press.x) >= DRAG_PIXELS;
    if (press.hasMoved && press.pans) {
      view.show(press.from - ((clientX - press.x) / area().width) * view.width, view.width);
    } else if (press.hasMoved) {
      const [a, b, inside, outside] = [shareAt(press.x), shareAt(clientX), area(), element.getBoundingClientRect()];
      const left = inside.left - outside.left + Math.min(a, b) * inside.width;
      selection.style.cssText = `left:${left}px; width:${Math.abs(a - b) * inside.width}px; top:${inside.top - outside.top}px; height:${inside.height}px`;
      element.append(selection);
    }
  });
  element.addEventListener("pointerup", ({ clientX, clientY }) => {
    if (!press || (press.pans && press.hasMoved)) return;
    const [a, b] = [shareAt(press.x), shareAt(clientX)];
    if (press.hasMoved) view.show(view.from + Math.min(a, b) * view.width, Math.abs(a - b) * view.width);
    else click(view.from + b * view.width, clientY - area().top);
  });
  element.addEventListener("lostpointercapture", () => {
    press = undefined;
    selection.remove();
  });
  // The first click of two has selected another record.
  let reset = view.resetter();
  element.addEventListener("mousedown", ({ detail }) => {
    if (detail === 1) reset = view.resetter();
  });
  element.addEventListener("dblclick", () => reset());
  element.addEventListener("wheel", (event) => {
    const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    // Someone who only scrolls down the page should not get caught here.
    if (!isSideways && !event.ctrlKey && !event.shiftKey && document.activeElement !== element) return;
    event.preventDefault();
    if (isSideways || event.shiftKey) view.pan((event.deltaX + event.deltaY) / area().width);
    else view.zoom(2 ** (-event.deltaY / 200), shareAt(event.clientX));
  });
  element.addEventListener("keydown", (event) => {
    const action = viewActions(view)[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
