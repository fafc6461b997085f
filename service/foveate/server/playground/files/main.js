/** The controls. Each either asks a new question or changes a tool; see state.js. */

import { startChart } from "./chart.js";
import { $ } from "./dom.js";
import { forgetMeasurements } from "./link.js";
import { clamp } from "./pictures.js";
import { render } from "./render.js";
import { Run } from "./run.js";
import { Webcam, lastFrame, still } from "./sources.js";
import { NO_ANSWER, UNSTEERED, changes, state, update } from "./state.js";

/**
 * @import { Source } from "./sources.js"
 * @import { Point, State } from "./state.js"
 */

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** In the scene's pixels. */
const ARROW_STEP = 24;
const MIDDLE = { x: 0.5, y: 0.5 };

/** @type {Run | undefined} */
let run;

/** End the present run, clear its answer, and answer the changed question. @param {Partial<State>} changed */
function ask(changed = {}) {
  run?.end();
  update({ ...NO_ANSWER, ...changed });
  if (state.source) (run = new Run(state.source)).play(keepLastFrame);
}

/** @param {Source} source @param {Partial<State>} [settings] */
function choose(source, settings) {
  // A sample's preset suits that sample. The visitor's own choice stays.
  const suggested = state.source?.id && $(state.source.id).dataset.preset === state.preset;
  const own =
    suggested && state.preset !== "default" ? { preset: "default", budget: undefined } : {};
  state.source?.release?.();
  ask({ source, ...UNSTEERED, lens: undefined, ...(settings ?? own) });
}

/** Go on with the webcam's last frame. False if it has given none. */
function keepLastFrame() {
  const frame = state.source instanceof Webcam && state.source.last;
  if (frame) choose(lastFrame(frame), { lens: state.lens });
  return Boolean(frame);
}

/** @param {FileList | undefined} files */
function chooseFile(files) {
  const file = files?.[0];
  if (file) choose(still("upload", file.name, async () => file));
}

/** Move the magnifier, and with it a steered fovea. A webcam's follows by itself. @param {Point} point */
function pointAt({ x, y }) {
  const lens = { x: clamp(x, 0, 1), y: clamp(y, 0, 1) };
  const aims = state.steered && !state.source?.live;
  update({ lens, aim: aims ? { ...lens, radius: state.radius } : undefined });
}

/** A slider whose position is a logarithm, at two digits. @param {string} id */
const power = (id) => Number((10 ** $(id).valueAsNumber).toPrecision(2));

changes.addEventListener("change", () => render(state));
startChart();

for (const button of $("sources").querySelectorAll(".sample")) {
  const { src, alt } = button.querySelector("img");
  const { preset, lens } = button.dataset;
  const source = still(button.id, alt, async (client) => (await client.request(src)).body);
  const settings = { preset, budget: undefined, lens: lens && JSON.parse(lens) };
  button.onclick = () => choose(source, settings);
}
$("webcam").onclick = () => {
  if (!state.source?.live) choose(new Webcam());
  else if (!keepLastFrame()) $("street").click();
};
$("upload").onclick = () => $("file").click();
$("file").onchange = () => {
  chooseFile($("file").files);
  $("file").value = ""; // or choosing the same file again would be no change
};
document.onpaste = (event) => chooseFile(event.clipboardData?.files);
document.ondragover =
  document.ondragleave =
  document.ondrop =
    (event) => {
      event.preventDefault();
      document.documentElement.classList.toggle("dropping", event.type === "dragover");
      if (event.type === "drop") chooseFile(event.dataTransfer?.files);
    };

for (const stage of $("views").querySelectorAll(".stage")) {
  stage.onpointerdown = stage.onpointermove = (/** @type {PointerEvent} */ event) => {
    if (event.type === "pointerdown" && event.button === 0)
      stage.setPointerCapture(event.pointerId);
    if (!stage.hasPointerCapture(event.pointerId)) return;
    const { left, top, width, height } = stage.getBoundingClientRect();
    pointAt({ x: (event.clientX - left) / width, y: (event.clientY - top) / height });
  };
}
document.onkeydown = (event) => {
  const { scene, steered, lens = MIDDLE } = state;
  const target = /** @type {Element} */ (event.target);
  const ours = steered ? !target.matches("input, select") : $("views").contains(target);
  if (!(scene && ours && event.key in ARROWS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [right, down] = ARROWS[event.key].map((sign) => sign * ARROW_STEP);
  pointAt({ x: lens.x + right / scene.width, y: lens.y + down / scene.height });
};

$("policy").onclick = () => ask(UNSTEERED);
$("steer").onclick = () => {
  ask({ steered: true, looks: [] });
  pointAt(state.lens ?? MIDDLE);
};
$("preset").onchange = () => ask({ preset: $("preset").value, budget: undefined });
$("profile").onchange = () => ask({ profile: $("profile").value });
$("budget").oninput = () => ask({ budget: power("budget") });
$("radius").oninput = () => update({ radius: $("radius").valueAsNumber });
$("rate").oninput = () => {
  forgetMeasurements();
  update({ rate: power("rate") });
};
$("retry").onclick = () => ask();
$("unlock").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  ask({ key: $("key").value.trim() });
};
$("street").click();
