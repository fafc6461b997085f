/** Which of the two pictures is better, and why. */

import { matches } from "./opinions.js";
import { lensBox, psnr, wholePsnr } from "./pictures.js";
import { counted, percent } from "./words.js";

/**
 * @import { Score } from "./panes.js"
 * @import { State } from "./state.js"
 * @typedef {{ ours?: Score, binned?: Score, claim?: string, reason?: string }} Finding
 */

/** Scores that differ by up to this many tenths of a decibel are a tie. */
const TIE = 2;

/** @param {State} state @returns {Record<"magnified" | "whole" | "model", Finding>} */
export function verdict(state) {
  const { scene, reading, ours, binned, lens } = state;
  if (!(scene && reading && ours && binned)) return { magnified: {}, whole: {}, model: {} };

  const box = lensBox(scene, lens);
  const magnified = compared(psnr(ours, scene, box), psnr(binned, scene, box));
  const there = reading.mosaic.count(box);
  const evenly = (binned.pixelsRead * box.width * box.height) / (scene.width * scene.height);
  if (there !== undefined) {
    const rival = Math.round(evenly).toLocaleString("en");
    magnified.reason = `Foveated has ${counted(there, "sample")} here, and evenly binned about ${rival}.`;
    if (there > 1.1 * evenly && magnified.binned?.better)
      magnified.reason += " But they crowd into one part, and the rest is coarser.";
  }

  const whole = compared(wholePsnr(ours, scene), wholePsnr(binned, scene));
  whole.reason = wholeReason(whole, binned.pixelsRead / reading.pixels, reading.even);

  return { magnified, whole, model: modelFinding(state.opinions) };
}

/** @param {Finding} whole @param {number} ratio The rival's samples ÷ ours. @param {boolean} even */
function wholeReason({ ours, binned }, ratio, even) {
  if (even) return "With these settings, both cameras read even bins.";
  if (Math.abs(ratio - 1) > 0.1)
    return `But the nearest even grid on this camera has ${percent(ratio)} as many samples.`;
  if (ours?.better) return "Flat areas need few samples, so edges get more.";
  if (binned?.better) return "Samples that go to a few places are missing everywhere else.";
  return "What some places gain, the others lose.";
}

/** @param {number} ours @param {number} binned @returns {Finding} */
function compared(ours, binned) {
  /** @param {number} own @param {number} other */
  const score = (own, other) => ({
    text: own < Infinity ? `PSNR ${own.toFixed(1)} dB` : "exact",
    better: Math.round(10 * own) - Math.round(10 * other) > TIE,
  });
  const scores = { ours: score(ours, binned), binned: score(binned, ours) };
  return { ...scores, claim: claimOf(scores.ours.better, scores.binned.better) };
}

/** The model's answer on the scene stands in for the truth. @param {State["opinions"]} opinions @returns {Finding} */
function modelFinding({ scene, ours, binned }) {
  let [own, rival] = [0, 0];
  const reasons = [];
  if (scene?.label && ours?.label && binned?.label) {
    const { name } = scene.label;
    [own, rival] = [ours.label, binned.label].map((label) => Number(label.name === name));
    const who = ["neither picture", "only one picture", "both pictures"][own + rival];
    reasons.push(`The classifier calls the scene “${name}”, and says the same of ${who}.`);
  }
  if (scene?.detections && ours?.detections && binned?.detections) {
    const truth = scene.detections;
    const [kept, rivalKept] = [ours.detections, binned.detections].map((found) =>
      matches(found, truth),
    );
    [own, rival] = [own + kept, rival + rivalKept];
    reasons.push(
      `The detector finds ${counted(truth.length, "target")} in the scene: ` +
        `${kept} again when foveated, and ${rivalKept} when evenly binned.`,
    );
  }
  return reasons.length
    ? { claim: claimOf(own > rival, rival > own), reason: reasons.join(" ") }
    : {};
}

/** @param {boolean} oursWins @param {boolean} binnedWins */
function claimOf(oursWins, binnedWins) {
  return oursWins ? "Foveated is better" : binnedWins ? "Evenly binned is better" : "A tie";
}
