/** The controls: each change ends one tour and starts the next. */

import { compact } from "./chart.js";
import { $, Display, percent } from "./display.js";
import { Client, ServiceError, UnreachableError } from "./foveate.js";
import { still, webcam } from "./scenes.js";
import { Tour } from "./tour.js";

/** @import { Source } from "./scenes.js" */

/** The log of the link's rate at which each use starts: slow enough to follow, or quick to answer. */
const RATES = { policy: 3.9, steered: 5, live: 5.5 };
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ARROW_STEP = 0.06;

const display = new Display();
/** @type {Source | undefined} */
let source;
/** @type {Tour | undefined} */
let tour;
/** @type {{ x: number, y: number } | undefined} Where the visitor looks, unless the policy steers. */
let gaze;
let choices = 0;
let rateChosen = false;

const budget = () => $("budget").valueAsNumber / 100;
const rate = () => Number((10 ** $("rate").valueAsNumber).toPrecision(2));
const aim = () => gaze && { ...gaze, radius: $("radius").valueAsNumber };

function label() {
  $("budget-value").textContent = `${percent(budget())} of pixels`;
  $("radius").disabled = $("preset").value !== "default";
  $("radius-value").textContent = $("radius").disabled
    ? "one cell"
    : `${$("radius").value} px radius`;
  $("rate-value").textContent = `${compact(rate())} pixels/s`;
  $("policy").ariaPressed = String(!gaze);
  $("steer").ariaPressed = String(Boolean(gaze));
}

/** @param {boolean} busy */
function setBusy(busy) {
  $("views").parentElement.ariaBusy = String(busy);
}

/** @param {unknown} error */
function report(error) {
  $("problem").textContent = error instanceof Error ? error.message : String(error);
  $("problem").hidden = false;
  if (error instanceof ServiceError && error.status === 401) $("unlock").hidden = false;
  setBusy(false);
}

async function restart() {
  if (!source) return;
  if (!rateChosen) $("rate").value = RATES[source.live ? "live" : gaze ? "steered" : "policy"];
  label();
  setBusy(true);
  $("problem").hidden = $("unlock").hidden = true;
  tour?.end();
  const client = new Client(new URL(".", location.href), { apiKey: $("key").value });
  tour = new Tour(client, source, display, aim());
  try {
    await tour.play({ preset: $("preset").value, budget: budget(), rate: rate() }, setBusy);
  } catch (error) {
    tour = undefined;
    if (error instanceof ServiceError && error.status === 408)
      restart(); // it was left idle
    else report(error instanceof UnreachableError ? "The server cannot be reached." : error);
  }
}

/** @param {Promise<Source>} coming @param {Element} button */
async function choose(coming, button) {
  const choice = ++choices;
  setBusy(true);
  try {
    const chosen = await coming;
    if (choice !== choices) return chosen.release();
    source?.release();
    source = chosen;
  } catch (error) {
    return report(error);
  }
  for (const other of document.querySelectorAll(".sources button"))
    other.ariaPressed = String(other === button);
  gaze = undefined;
  restart();
}

/** @param {number} x @param {number} y */
function lookAt(x, y) {
  const steering = gaze && tour;
  gaze = { x: Math.min(Math.max(x, 0), 1), y: Math.min(Math.max(y, 0), 1) };
  if (!steering) return restart();
  setBusy(true);
  tour?.steer({ ...gaze, radius: $("radius").valueAsNumber });
}

/** @param {FileList | undefined} files */
function chooseFile(files) {
  if (files?.length) choose(still(files[0]), $("upload"));
}

function watchPolicy() {
  gaze = undefined;
  restart();
}

for (const image of document.querySelectorAll(".sample img")) {
  const button = /** @type {HTMLElement} */ (image.parentElement);
  const file = () =>
    fetch(/** @type {HTMLImageElement} */ (image).src).then((reply) => reply.blob());
  button.onclick = () => choose(file().then(still), button);
  if (button.ariaPressed === "true") button.click();
}
$("webcam").onclick = () => choose(webcam(), $("webcam"));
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
  /** @param {MouseEvent} event */
  const point = ({ clientX, clientY }) => {
    const { left, top, width, height } = stage.getBoundingClientRect();
    lookAt((clientX - left) / width, (clientY - top) / height);
  };
  stage.onclick = point;
  stage.onmousemove = (/** @type {MouseEvent} */ event) =>
    event.buttons === 1 && gaze && point(event);
}
$("views").onkeydown = (/** @type {KeyboardEvent} */ event) => {
  if (!(event.key in ARROWS)) return;
  event.preventDefault();
  const [right, down] = ARROWS[event.key];
  lookAt((gaze?.x ?? 0.5) + right * ARROW_STEP, (gaze?.y ?? 0.5) + down * ARROW_STEP);
};

$("policy").onclick = $("budget").onchange = watchPolicy;
$("preset").onchange = () => {
  $("budget").value = $("preset").selectedOptions[0].dataset.budget;
  watchPolicy();
};
$("steer").onclick = () => {
  gaze = undefined;
  lookAt(0.5, 0.5);
};
$("reveal").onclick = () =>
  ($("reveal").ariaPressed = String($("views").classList.toggle("revealed")));
$("radius").onchange = () => lookAt(gaze?.x ?? 0.5, gaze?.y ?? 0.5);
$("rate").onchange = () => {
  rateChosen = true;
  restart();
};
$("budget").oninput = $("radius").oninput = $("rate").oninput = label;
$("unlock").onsubmit = (/** @type {Event} */ event) => {
  event.preventDefault();
  restart();
};
label();
