/** The four pictures, each with its magnifier and its captions. */

import { $, element } from "./dom.js";
import { lensBox, penOf } from "./pictures.js";
import { percent } from "./words.js";

/**
 * @import { Rectangle } from "./foveate.js"
 * @import { Opinion } from "./opinions.js"
 * @import { Size } from "./pictures.js"
 * @import { State } from "./state.js"
 * @typedef {{ text: string, better?: boolean }} Score
 * @typedef {object} Content
 * @property {OffscreenCanvas} [canvas]
 * @property {object} [version] It is another object whenever the canvas has changed.
 * @property {string} note
 * @property {Score} [whole]
 * @property {Score} [magnified]
 * @property {Opinion} [opinion]
 */

/** How many detections a caption names. All of them are outlined. */
const NAMED = 3;

export class Pane {
  #figure;
  #canvas;
  #lens;
  /** @type {object | undefined} */
  #version;

  /** @param {string} id Of a figure with a heading, which the template fills. */
  constructor(id) {
    this.#figure = $(id);
    this.#figure.append($("pane").content.cloneNode(true));
    this.#canvas = this.#part(".stage canvas");
    this.#lens = this.#part(".magnified canvas");
    const title = this.#part("h2").textContent;
    this.#canvas.ariaLabel = title;
    this.#lens.ariaLabel = `${title}, magnified`;
    this.#part(".save").ariaLabel = `Save: ${title}`;
    this.#part(".save").onclick = () => this.#canvas.toBlob(this.#download);
  }

  /** @param {Content} content @param {State} state */
  render({ canvas, version = canvas, note, whole, magnified, opinion }, state) {
    const { scene, lens, steered, radius } = state;
    this.#figure.classList.toggle("empty", !canvas);
    this.#part(".save").disabled = !canvas;
    this.#part(".note").textContent = note;
    this.#part(".opinion").textContent = opinion ? said(opinion) : "";
    for (const [name, score] of Object.entries({ stage: whole, magnified })) {
      this.#part(`.${name} .score`).textContent = score?.text ?? "";
      this.#part(`.${name}`).classList.toggle("better", Boolean(score?.better));
    }
    if (version !== this.#version) copy(this.#canvas, canvas);
    this.#version = version;

    const marks = [];
    if (scene && canvas) {
      const box = lensBox(scene, lens);
      copy(this.#lens, canvas, box, canvas.width / scene.width);
      marks.push(...(opinion?.detections ?? []).map((found) => mark("found", found.box, scene)));
      marks.push(mark("lens", box, scene));
    } else copy(this.#lens, undefined);
    if (scene && steered && lens) {
      const [x, y] = [lens.x * scene.width - radius, lens.y * scene.height - radius];
      marks.push(mark("fovea", { x, y, width: 2 * radius, height: 2 * radius }, scene));
    }
    this.#part(".marks").replaceChildren(...marks);
  }

  /** @param {Blob} file */
  #download = (file) => {
    const href = URL.createObjectURL(file);
    element("a", { href, download: `${this.#figure.dataset.file}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };

  /** @param {string} selector */
  #part(selector) {
    return this.#figure.querySelector(selector);
  }
}

/**
 * Make `target` a copy of the source, of a box in it, or of nothing.
 * @param {HTMLCanvasElement} target @param {OffscreenCanvas | undefined} source
 * @param {Rectangle} [box] @param {number} [zoom] The source's pixels for each of the box's.
 */
function copy(target, source, box, zoom = 1) {
  const { width, height } = box ?? source ?? { width: 1, height: 1 };
  Object.assign(target, { width: width * zoom, height: height * zoom });
  if (source) penOf(target).drawImage(source, -(box?.x ?? 0) * zoom, -(box?.y ?? 0) * zoom);
}

/** @param {string} className @param {Rectangle} box @param {Size} scene */
function mark(className, { x, y, width, height }, scene) {
  const outline = element("i", { className });
  Object.assign(outline.style, {
    left: `${(100 * x) / scene.width}%`,
    top: `${(100 * y) / scene.height}%`,
    width: `${(100 * width) / scene.width}%`,
    height: `${(100 * height) / scene.height}%`,
  });
  return outline;
}

/** @param {Opinion} opinion */
function said({ label, detections, failure }) {
  if (failure) return `The server's model failed: ${failure}`;
  const lines = label ? [`Classifier: ${label.name}, ${percent(label.confidence)} sure.`] : [];
  if (detections) {
    const named = detections
      .slice(0, NAMED)
      .map((each) => `${each.name} (${percent(each.confidence)})`);
    if (detections.length > NAMED) named.push(`and ${detections.length - NAMED} more`);
    lines.push(`Detector: ${named.join(", ") || "nothing"}.`);
  }
  return lines.join("\n");
}
