/** The chart of what crosses the link. It follows the clock, and so is drawn apart from the state. */

import { $, setText } from "./dom.js";
import { measuredRate, now } from "./link.js";
import { state } from "./state.js";
import { compact } from "./words.js";

/** The chart's width, as its axis says. */
const SECONDS = 15;
/** Each point is a mean over this time. The last ends that long ago, as the link reports late. */
const STEP = 0.2;

export function startChart() {
  setInterval(() => {
    const end = (Math.floor(now() / STEP) - 1) * STEP;
    const rates = Array.from({ length: SECONDS / STEP + 1 }, (_, n) => {
      const to = end - SECONDS + n * STEP;
      return measuredRate(to - STEP, to);
    });
    const points = rates.map((rate, n) => `${(n * STEP) / SECONDS},${1 - rate / state.rate}`);
    const outline = `0,1 ${points.join(" ")} 1,1`;
    if ($("trace").getAttribute("points") !== outline) $("trace").setAttribute("points", outline);
    setText("now", compact(Math.round(rates[rates.length - 1])));
  }, 1000 * STEP);
}
