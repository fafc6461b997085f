/** All that the page shows of a session. */

import { Chart, compact } from "./chart.js";
import { Mosaic, paint, psnr } from "./views.js";

/** @import { Fovea, Glimpse, Rectangle } from "./foveate.js" */

/** @param {string} id @returns {any} */
export const $ = (id) => document.getElementById(id);

export const percent = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 })
  .format;

export class Display {
  #mosaic = new Mosaic($("samples"));
  #chart = new Chart($("chart"), (rate) => ($("now").textContent = compact(Math.round(rate))));
  #scene = new OffscreenCanvas(1, 1);
  #read = { pixels: 0, glimpses: 0, share: 0, seconds: 0 };

  /** The share of this frame's pixels that has been read. */
  get share() {
    return this.#read.share;
  }

  /** @param {OffscreenCanvas} scene */
  beginFrame(scene) {
    this.#scene = scene;
    this.#read = { pixels: 0, glimpses: 0, share: 0, seconds: 0 };
    this.#mosaic.clear(scene);
    $("views").style.setProperty("--aspect", scene.width / scene.height);
    for (const canvas of $("views").querySelectorAll(".original")) paint(canvas, scene);
  }

  /** @param {Glimpse} glimpse @param {Rectangle[]} patches */
  glimpse({ pixelsRead, share, sensorSeconds, samples }, patches) {
    this.#read.pixels += pixelsRead;
    this.#read.glimpses += 1;
    this.#read.share += share;
    this.#read.seconds += sensorSeconds;
    this.#mosaic.add(patches, samples);
    this.#chart.add(pixelsRead, sensorSeconds);
  }

  /** @param {ImageBitmap} ours @param {ImageBitmap} binned @param {number} binnedPixels */
  pictures(ours, binned, binnedPixels) {
    const { pixels, glimpses, share, seconds } = this.#read;
    this.#mosaic.draw();
    for (const [id, image] of Object.entries({ ours, binned })) {
      paint($(id), image);
      image.close();
      const score = psnr($(id), this.#scene);
      $(`${id}-score`).textContent = score < Infinity ? `PSNR ${score.toFixed(1)} dB` : "exact";
    }
    $("share").textContent = percent(share);
    $("reads").textContent = `${counted(pixels, "sample")} in ${counted(glimpses, "glimpse")}`;
    $("binned-note").textContent =
      `${counted(binnedPixels, "sample")}, spread evenly, with its own network.`;
    $("frame-rate").textContent = compact(1 / seconds);
    $("uniform-rate").textContent = compact(share / seconds);
  }

  /** @param {Required<Fovea> | undefined} fovea */
  ring(fovea) {
    $("fovea").hidden = !fovea;
    if (!fovea) return;
    const { width, height } = this.#scene;
    Object.assign($("fovea").style, {
      left: `${(100 * fovea.x) / width}%`,
      top: `${(100 * fovea.y) / height}%`,
      width: `${(200 * fovea.radius) / width}%`,
    });
  }
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
