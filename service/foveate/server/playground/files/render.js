/** Draws the state. All that the page shows, but for the chart, is a function of it. */

import { $, element, setText } from "./dom.js";
import { Pane } from "./panes.js";
import { hasFovea, runs } from "./state.js";
import { verdict } from "./verdict.js";
import { PRESETS, PROFILES, compact, counted, percent } from "./words.js";

/**
 * @import { Scene } from "./sources.js"
 * @import { State } from "./state.js"
 */

const panes = {
  scene: new Pane("scene"),
  samples: new Pane("samples"),
  ours: new Pane("ours"),
  binned: new Pane("binned"),
};

/** @param {State} state */
export function render(state) {
  renderStatus(state);
  renderPictures(state);
  renderControls(state);
  renderLink(state);
}

/** @param {State} state */
function renderStatus(state) {
  const { problem, work, aim } = state;
  const busy = problem ? problem.kind === "retrying" : Boolean(work || aim);
  $("main").ariaBusy = String(busy);
  $("main").classList.toggle("steered", state.steered);
  setText("work", busy && work ? `${work}…` : "");
  setText("share", percent(shareRead(state)));
  setText("whole", state.scene && isShrunk(state.scene) ? "a shrunk copy" : "the pixels");
  setText("hint", hint(state));
  $("hint").classList.toggle("warning", state.spent);
  $("problem").hidden = !problem;
  setText("trouble", problem?.text ?? "");
  $("unlock").hidden = problem?.kind !== "locked";
  $("retry").hidden = problem?.kind !== "failed";
}

/** @param {State} state */
function hint({ steered, spent, reading, source }) {
  if (!steered)
    return "Drag on a picture to move the magnifier, or click it and press the arrow keys.";
  if (!spent) return "Click, drag or press the arrow keys to move the fovea.";
  const again = reading?.glimpses && !source?.live ? ", or start again" : "";
  return `That look was not taken: it would pass the budget. Raise the budget, shrink the fovea${again}.`;
}

/** @param {State} state */
function renderPictures(state) {
  const { scene, reading, ours, binned, noRival, opinions } = state;
  const findings = verdict(state);
  const { whole, magnified } = findings;
  if (scene) $("views").style.setProperty("--aspect", scene.width / scene.height);
  panes.scene.render(
    { canvas: scene?.canvas, note: sceneNote(state), opinion: opinions.scene },
    state,
  );
  panes.samples.render(
    {
      canvas: reading?.mosaic.canvas,
      version: reading,
      note: reading
        ? `${counted(reading.pixels, "sample")} in ${counted(reading.glimpses, "exposure")}. ` +
          "A sample is the mean of one tile. Finer tiles are brighter."
        : "",
    },
    state,
  );
  panes.ours.render(
    {
      canvas: ours?.canvas,
      note: ours ? "Rebuilt from what was read, and nothing else." : "",
      whole: whole.ours,
      magnified: magnified.ours,
      opinion: opinions.ours,
    },
    state,
  );
  panes.binned.render(
    {
      canvas: binned?.canvas,
      note: binned
        ? `${counted(binned.pixelsRead, "sample")} on an even grid, sharpened by a network.`
        : (noRival ?? ""),
      whole: whole.binned,
      magnified: magnified.binned,
      opinion: opinions.binned,
    },
    state,
  );
  $("model").hidden = !(state.offer?.classifier || state.offer?.detector);
  for (const [id, { claim, reason }] of Object.entries(findings)) {
    const stillsOnly = id === "model" && state.source?.live;
    setText(`${id}-claim`, claim ?? "–");
    setText(
      `${id}-reason`,
      stillsOnly ? "Stop the webcam to ask about its last frame." : (reason ?? ""),
    );
  }
}

/** @param {State} state */
function sceneNote({ scene, reading }) {
  if (!scene) return "";
  const { width, height, original, warning } = scene;
  const ofOriginal = (reading?.pixels ?? 0) / (original.width * original.height);
  const size = isShrunk(scene)
    ? `Shrunk from ${original.width}×${original.height} to ${width}×${height}, so the samples ` +
      `are ${percent(ofOriginal)} of the original's pixels.`
    : `All ${width}×${height} pixels, to compare with.`;
  return warning ? `${warning} ${size}` : size;
}

/** @param {Scene} scene */
function isShrunk({ width, height, original }) {
  return original.width > width || original.height > height;
}

/** @param {State} state */
function renderControls({
  source,
  offer,
  preset = "",
  profile = "",
  budget,
  steered,
  radius,
  rate,
}) {
  for (const button of $("sources").querySelectorAll("button"))
    button.ariaPressed = String(button.id === source?.id);
  setText("webcam", source?.live ? "Stop webcam" : "Webcam");
  $("policy").ariaPressed = String(!steered);
  $("steer").ariaPressed = String(steered);
  $("steer").disabled = !hasFovea(preset);
  setText("steer", steered && !source?.live ? "Start again" : "Steer it yourself");

  if (offer) {
    const presets = offer.presets.map(({ name }) => name);
    renderChoice("preset", presets, preset, (name) => runs(offer, name, profile));
    renderChoice("profile", offer.profiles, profile, (name) => runs(offer, preset, name));
    $("budget").min = Math.log10(offer.minBudget);
  }
  setText("preset-note", PRESETS[preset] ?? "");
  setText("profile-note", PROFILES[profile] ?? "");

  if (budget) renderSlider("budget", Math.log10(budget), percent(budget));
  renderSlider("radius", radius, `${radius} px`);
  renderSlider("rate", Math.log10(rate), `${compact(rate)} px/s`);
}

/** @param {string} id @param {string[]} names @param {string} chosen @param {(name: string) => boolean} able */
function renderChoice(id, names, chosen, able) {
  const options = names.map((name) => ({ value: name, text: name, disabled: !able(name) }));
  const listed = JSON.stringify([options, chosen]);
  if ($(id).dataset.listed === listed) return; // or a webcam's frames would close an open list
  $(id).replaceChildren(...options.map((option) => element("option", option)));
  $(id).dataset.listed = listed;
  $(id).value = chosen;
}

/** @param {string} id @param {number} position @param {string} text */
function renderSlider(id, position, text) {
  $(id).value = position;
  $(id).ariaValueText = text;
  setText(`${id}-value`, text);
}

/** @param {State} state */
function renderLink({ scene, reading, ours, rate }) {
  setText("frame-rate", reading && ours ? compact(rate / reading.pixels) : "–");
  setText("whole-rate", scene ? compact(rate / (scene.width * scene.height)) : "–");
  setText("axis-top", compact(rate));
  setText("axis-middle", compact(rate / 2));
}

/** @param {State} state */
function shareRead({ scene, reading }) {
  return scene && reading ? reading.pixels / (scene.width * scene.height) : 0;
}
