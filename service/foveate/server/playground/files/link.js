/** The simulated link from the sensor: it lets samples through at its rate, and measures them. */

import { state } from "./state.js";

export const KEPT_SECONDS = 20;
const TICK = 0.04;

/** What has crossed lately. @type {{ start: number, end: number, pixels: number }[]} */
let spans = [];

export const now = () => performance.now() / 1000;

/** @param {number} seconds */
export const sleep = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

/** Carry a glimpse. After each moment, it gives the pixels that have crossed. @param {number} pixels */
export async function* carry(pixels) {
  for (let crossed = 0, start = now(); crossed < pixels;) {
    const { rate } = state;
    await sleep(Math.min(TICK, (pixels - crossed) / rate));
    const end = now();
    const more = Math.min(rate * (end - start), pixels - crossed);
    spans = [
      ...spans.filter((span) => span.end > end - KEPT_SECONDS),
      { start, end, pixels: more },
    ];
    start = end;
    yield (crossed = Math.min(crossed + more, pixels));
  }
}

/** The pixels a second that crossed between two times. @param {number} from @param {number} to */
export function measuredRate(from, to) {
  let total = 0;
  for (const { start, end, pixels } of spans) {
    const overlap = Math.min(end, to) - Math.max(start, from);
    if (overlap > 0) total += (pixels * overlap) / (end - start);
  }
  return total / (to - from);
}

/** What was measured at another rate does not belong under this one's line. */
export function forgetMeasurements() {
  spans = [];
}
