// A window on a large drawing, which can be zoomed, dragged and scrolled.

import { button, fill, h, styled } from "../parts/dom.js";

const ZOOM_STEP = 1.4;
const MOST_ZOOM = 1.5;
// A drawing that would need less than this to fit opens at its root instead.
const LEAST_FIRST_ZOOM = 0.8;
const LEAST_READABLE_ZOOM = 0.3;
const PADDING = 16;

export function viewport(description) {
  const sheet = h("div.sheet");
  const pane = h("div.pane", { tabIndex: 0, role: "group", ariaLabel: description }, sheet);
  let shown;
  let zoom = 1;

  const fittingZoom = () =>
    Math.min(
      1,
      (pane.clientWidth - 2 * PADDING) / shown.width,
      (pane.clientHeight - 2 * PADDING) / shown.height,
    );
  const onScreen = ({ x, y }) => ({
    x: sheet.offsetLeft + x * zoom - pane.scrollLeft,
    y: sheet.offsetTop + y * zoom - pane.scrollTop,
  });

  /** Zooms, and scrolls so that a `point` of the drawing comes to a `spot` in the pane. */
  function place(newZoom, point, spot) {
    zoom = newZoom;
    styled(sheet, { width: `${shown.width * zoom}px`, height: `${shown.height * zoom}px`, "--zoom": zoom });
    sheet.classList.toggle("far", zoom < LEAST_READABLE_ZOOM);
    const now = onScreen(point);
    pane.scrollBy(now.x - spot.x, now.y - spot.y);
  }

  function zoomBy(factor, spot = { x: pane.clientWidth / 2, y: pane.clientHeight / 2 }) {
    const origin = onScreen({ x: 0, y: 0 });
    const point = { x: (spot.x - origin.x) / zoom, y: (spot.y - origin.y) / zoom };
    place(Math.min(MOST_ZOOM, Math.max(fittingZoom(), zoom * factor)), point, spot);
  }

  function toRoot(newZoom) {
    const [root] = shown.nodes.values();
    place(newZoom, root, { x: PADDING, y: pane.clientHeight / 2 });
  }

  /** The node `anchor`, if given, keeps its spot and the focus. */
  function show(drawing, anchor) {
    const spot = shown?.nodes.has(anchor) && onScreen(shown.nodes.get(anchor));
    shown = drawing;
    fill(sheet, drawing.element);
    styled(pane, { "--height": `${drawing.height}px` });
    if (!spot) return toRoot(Math.max(LEAST_FIRST_ZOOM, fittingZoom()));
    const node = drawing.nodes.get(anchor);
    // Room is left on the right for the children that an opened node brings.
    place(zoom, node, { x: Math.min(spot.x, pane.clientWidth / 2), y: spot.y });
    node.box.focus({ preventScroll: true });
  }

  pane.onpointermove = (event) => {
    if (event.pointerType === "mouse" && event.buttons === 1)
      pane.scrollBy(-event.movementX, -event.movementY);
  };
  pane.onwheel = (event) => {
    if (!event.ctrlKey) return; // a pinch, too, arrives as a wheel with Ctrl
    event.preventDefault();
    const { left, top } = pane.getBoundingClientRect();
    zoomBy(ZOOM_STEP ** (-event.deltaY / 100), { x: event.clientX - left, y: event.clientY - top });
  };
  const tools = h(
    "div.actions",
    button("Zoom in", () => zoomBy(ZOOM_STEP), "small"),
    button("Zoom out", () => zoomBy(1 / ZOOM_STEP), "small"),
    button("Fit", () => toRoot(fittingZoom()), "small"),
    button("Root", () => toRoot(1), "small"),
  );
  return { pane, tools, show };
}
