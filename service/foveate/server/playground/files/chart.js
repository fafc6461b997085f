/** The live chart of pixels read a second, in wall time. */

import { penOf } from "./scenes.js";

const SECONDS = 15;
const TICKS_A_SECOND = 10;
const TOP = 20;

export const compact = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
}).format;

export class Chart {
  #canvas;
  /** The pixels read in each tick, with a second more than is shown for the first mean. */
  #ticks = Array((SECONDS + 1) * TICKS_A_SECOND).fill(0);
  #tick = 0;

  /** @param {HTMLCanvasElement} canvas @param {(rate: number) => void} onRate */
  constructor(canvas, onRate) {
    this.#canvas = canvas;
    setInterval(() => onRate(this.#draw()), 1000 / TICKS_A_SECOND);
  }

  /** Spread a glimpse over the time that it was on the link. @param {number} pixels @param {number} seconds */
  add(pixels, seconds) {
    this.#catchUp();
    const span = Math.min(Math.ceil(seconds * TICKS_A_SECOND), this.#ticks.length) || 1;
    for (let back = 1; back <= span; back++)
      this.#ticks[this.#ticks.length - back] += pixels / span;
  }

  #catchUp() {
    const now = Math.floor((performance.now() / 1000) * TICKS_A_SECOND);
    const passed = Math.min(now - this.#tick, this.#ticks.length);
    this.#ticks = [...this.#ticks.slice(passed), ...Array(passed).fill(0)];
    this.#tick = now;
  }

  #draw() {
    this.#catchUp();
    const rates = this.#ticks
      .slice(TICKS_A_SECOND)
      .map((_, n) => this.#ticks.slice(n + 1, n + 1 + TICKS_A_SECOND).reduce((a, b) => a + b));
    const peak = Math.max(...rates);
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const style = getComputedStyle(this.#canvas);
    Object.assign(this.#canvas, {
      width: width * devicePixelRatio,
      height: height * devicePixelRatio,
    });
    const pen = penOf(this.#canvas);
    pen.scale(devicePixelRatio, devicePixelRatio);

    pen.fillStyle = style.getPropertyValue("--line");
    for (const y of [TOP, (TOP + height) / 2]) pen.fillRect(0, y, width, 1);
    pen.fillStyle = style.getPropertyValue("--quiet");
    pen.font = `12px ${style.fontFamily}`;
    pen.fillText(`peak ${compact(Math.round(peak))} in the last ${SECONDS} s`, 0, TOP - 6);

    rates.forEach((rate, n) =>
      pen.lineTo(
        (n * width) / (rates.length - 1),
        height - 1 - (rate / (peak || 1)) * (height - 1 - TOP),
      ),
    );
    pen.strokeStyle = pen.fillStyle = style.color;
    pen.lineWidth = 2;
    pen.lineJoin = "round";
    pen.stroke();
    pen.lineTo(width, height);
    pen.lineTo(0, height);
    pen.globalAlpha = 0.16;
    pen.fill();
    return rates[rates.length - 1];
  }
}
