/** The three pictures: the samples, and what each camera makes of its own. */

import { penOf } from "./scenes.js";

/** @import { Rectangle } from "./foveate.js" */

/** Canvas pixels for each of the scene's, to leave room for a line between small tiles. */
const ZOOM = 3;
const OPAQUE = 255 << 24;

/** Each sample as a tile over the patch that it is the mean of. Finer tiles are brighter, and on top. */
export class Mosaic {
  #canvas;
  #image = new ImageData(1, 1);
  /** For each of the image's pixels, the area of the tile that lies there. */
  #areas = new Float32Array(1);

  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.#canvas = canvas;
  }

  /** Start a frame. The canvas keeps the last one until the next `draw`. @param {OffscreenCanvas} scene */
  clear({ width, height }) {
    this.#image = new ImageData(width * ZOOM, height * ZOOM);
    this.#areas = new Float32Array(width * height * ZOOM ** 2).fill(Infinity);
  }

  /** @param {Rectangle[]} patches @param {Uint8Array} samples */
  add(patches, samples) {
    const [pixels, areas, stride] = [
      new Uint32Array(this.#image.data.buffer),
      this.#areas,
      this.#image.width,
    ];
    patches.forEach(({ x, y, width, height }, n) => {
      const area = width * height;
      const light = Math.min(1.25 - 0.15 * Math.log2(Math.min(area, 64)), 1);
      const [fill, edge] = [1, area > 2 ? 0.3 : 1].map((shade) =>
        colour(samples, n, light * shade),
      );
      const [left, top, right, bottom] = [x, y, x + width, y + height].map((at) =>
        Math.round(at * ZOOM),
      );
      for (let row = top; row < bottom; row++) {
        for (let column = left; column < Math.min(right, stride); column++) {
          const at = row * stride + column;
          if (area > areas[at]) continue;
          areas[at] = area;
          pixels[at] = row === top || column === left ? edge : fill;
        }
      }
    });
  }

  draw() {
    fit(this.#canvas, this.#image).putImageData(this.#image, 0, 0);
  }
}

/** @param {HTMLCanvasElement} canvas @param {ImageBitmap | OffscreenCanvas} image */
export function paint(canvas, image) {
  fit(canvas, image).drawImage(image, 0, 0);
}

/** In decibels: higher is closer to the scene. @param {HTMLCanvasElement} picture @param {OffscreenCanvas} scene */
export function psnr(picture, scene) {
  const [ours, truth] = [picture, scene].map(
    (canvas) => penOf(canvas).getImageData(0, 0, scene.width, scene.height).data,
  );
  let squares = 0;
  for (let n = 0; n < ours.length; n++) squares += (ours[n] - truth[n]) ** 2;
  return 10 * Math.log10((255 ** 2 * 3 * scene.width * scene.height) / squares);
}

/** @param {HTMLCanvasElement} canvas @param {{ width: number, height: number }} size */
function fit(canvas, { width, height }) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return penOf(canvas);
}

/** @param {Uint8Array} samples @param {number} n @param {number} light */
function colour(samples, n, light) {
  const [red, green, blue] = [0, 1, 2].map((channel) => samples[3 * n + channel] * light);
  return OPAQUE | (blue << 16) | (green << 8) | red;
}
