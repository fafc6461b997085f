/** What a camera has read of one frame: each sample as a tile over the patch that it is the mean of. */

import { clamp, penOf } from "./pictures.js";

/**
 * @import { Rectangle } from "./foveate.js"
 * @import { Picture, Size } from "./pictures.js"
 */

/** A small scene is drawn up to this wide, to leave room for a line between its tiles. */
const DRAWN_SIDE = 1200;
const MAX_ZOOM = 3;
/** The side of the squares among which the most densely read place is sought. */
const SQUARE = 16;
const OPAQUE = 255 << 24;

export class Mosaic {
  canvas;
  #scene;
  #zoom;
  #image;
  /** For each of the image's pixels, the area of the tile that lies there. */
  #areas;
  /** For each of the scene's pixels, the samples whose centre it is. @type {Uint8Array | undefined} */
  #centres;

  /** @param {Size} scene */
  constructor({ width, height }) {
    this.#scene = { width, height };
    this.#zoom = clamp(Math.floor(DRAWN_SIDE / Math.max(width, height)), 1, MAX_ZOOM);
    this.#image = new ImageData(width * this.#zoom, height * this.#zoom);
    this.#areas = new Float32Array(this.#image.width * this.#image.height).fill(Infinity);
    this.canvas = new OffscreenCanvas(this.#image.width, this.#image.height);
  }

  /**
   * Lay the samples from `start` up to `end`. Finer tiles are brighter, and on top.
   * @param {Rectangle[]} patches @param {Uint8Array} samples @param {number} start @param {number} end
   */
  lay(patches, samples, start, end) {
    const [scene, zoom, areas, stride] = [this.#scene, this.#zoom, this.#areas, this.#image.width];
    const pixels = new Uint32Array(this.#image.data.buffer);
    const centres = (this.#centres ??= new Uint8Array(scene.width * scene.height));
    const channels = samples.length / patches.length;
    for (let n = start; n < end; n++) {
      const { x, y, width, height } = patches[n];
      const area = width * height;
      const light = Math.min(1.25 - 0.13 * Math.log2(Math.min(area, 64)), 1);
      const fill = colour(samples, n, channels, light);
      const edge = zoom > 1 && area > 2 ? colour(samples, n, channels, 0.5 * light) : fill;
      const [left, top] = [Math.round(x * zoom), Math.round(y * zoom)];
      const right = Math.min(Math.round((x + width) * zoom), stride);
      for (let row = top; row < Math.round((y + height) * zoom); row++) {
        for (let at = row * stride + left; at < row * stride + right; at++) {
          if (area > areas[at]) continue;
          areas[at] = area;
          pixels[at] = row === top || at === row * stride + left ? edge : fill;
        }
      }
      const column = Math.min(Math.floor(x + width / 2), scene.width - 1);
      centres[Math.min(Math.floor(y + height / 2), scene.height - 1) * scene.width + column]++;
    }
    penOf(this.canvas).putImageData(this.#image, 0, 0);
  }

  /** For a sensor that reads no rectangles: the server's drawing of its glimpse. @param {Picture} drawing */
  show(drawing) {
    const pen = penOf(this.canvas);
    pen.imageSmoothingEnabled = false;
    pen.drawImage(drawing.canvas, 0, 0, this.canvas.width, this.canvas.height);
  }

  /** The samples that lie in this box, if their places are known. @param {Rectangle} box */
  count({ x, y, width, height }) {
    if (!this.#centres) return undefined;
    let count = 0;
    for (let row = y; row < y + height; row++) {
      const start = row * this.#scene.width + x;
      for (let at = start; at < start + width; at++) count += this.#centres[at];
    }
    return count;
  }

  /** Where most samples lie: the middle of the best three by three squares. */
  densest() {
    const { width, height } = this.#scene;
    let [most, best] = [0, { x: 0.5, y: 0.5 }];
    for (let y = 0; y + 3 * SQUARE <= height; y += SQUARE) {
      for (let x = 0; x + 3 * SQUARE <= width; x += SQUARE) {
        const count = this.count({ x, y, width: 3 * SQUARE, height: 3 * SQUARE }) ?? 0;
        if (count <= most) continue;
        [most, best] = [count, { x: (x + 1.5 * SQUARE) / width, y: (y + 1.5 * SQUARE) / height }];
      }
    }
    return best;
  }
}

/** A sample of one value is grey. @param {Uint8Array} samples @param {number} n @param {number} channels @param {number} light */
function colour(samples, n, channels, light) {
  const [at, step] = [n * channels, channels === 3 ? 1 : 0];
  const [red, green, blue] = [samples[at], samples[at + step], samples[at + 2 * step]];
  return OPAQUE | ((blue * light) << 16) | ((green * light) << 8) | (red * light);
}
