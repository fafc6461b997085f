/** Pictures whose pixels the page can draw and compare. */

/**
 * @import { Rectangle } from "./foveate.js"
 * @import { Point } from "./state.js"
 * @typedef {{ width: number, height: number }} Size
 * @typedef {Size & { file: Blob, canvas: OffscreenCanvas, pixels: Uint8ClampedArray }} Picture
 */

/** The part of a scene that the magnifier shows, in pixels. */
const LENS = { width: 120, height: 80 };

/** @param {Blob} file @returns {Promise<Picture>} */
export async function pictureOf(file) {
  const image = await createImageBitmap(file);
  const { width, height } = image;
  const canvas = new OffscreenCanvas(width, height);
  const pen = penOf(canvas);
  pen.drawImage(image, 0, 0);
  image.close();
  return { file, canvas, width, height, pixels: pen.getImageData(0, 0, width, height).data };
}

/** @param {HTMLCanvasElement | OffscreenCanvas} canvas */
export function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
}

/** What the magnifier covers. @param {Size} scene @param {Point} [centre] @returns {Rectangle} */
export function lensBox(scene, centre = { x: 0.5, y: 0.5 }) {
  const scale = Math.min(scene.width / LENS.width, scene.height / LENS.height, 1);
  const [width, height] = [LENS.width, LENS.height].map((side) => Math.round(side * scale) || 1);
  return {
    x: clamp(Math.round(centre.x * scene.width - width / 2), 0, scene.width - width),
    y: clamp(Math.round(centre.y * scene.height - height / 2), 0, scene.height - height),
    width,
    height,
  };
}

/** In decibels, and infinite for an exact copy. @param {Picture} picture @param {Picture} scene @param {Rectangle} box */
export function psnr({ pixels }, { pixels: truth, width: stride }, { x, y, width, height }) {
  let squares = 0;
  for (let row = y; row < y + height; row++) {
    const start = 4 * (row * stride + x);
    for (let n = start; n < start + 4 * width; n++) squares += (pixels[n] - truth[n]) ** 2;
  }
  return 10 * Math.log10((255 ** 2 * 3 * width * height) / squares);
}

/** @type {WeakMap<Picture, number>} */
const wholeScores = new WeakMap();

/** The PSNR of a whole picture, which is worked out once. @param {Picture} picture @param {Picture} scene */
export function wholePsnr(picture, scene) {
  const score = wholeScores.get(picture) ?? psnr(picture, scene, { ...scene, x: 0, y: 0 });
  wholeScores.set(picture, score);
  return score;
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
