/** What the server's classifier and detector make of a picture. */

import { parse } from "./wire.js";

/**
 * @import { Box, Client, Rectangle } from "./foveate.js"
 * @import { Offer } from "./state.js"
 * @typedef {{ name: string, confidence: number }} Label
 * @typedef {Label & { box: Rectangle }} Detection
 * @typedef {{ label?: Label, detections?: Detection[], failure?: string }} Opinion
 */

/** With these options the model gets the picture itself, and no second camera changes it. */
const WHOLE = { preset: "uniform", profile: "ideal", budget: 1 };
/** Boxes that overlap this much mean one target. */
const SAME_TARGET = 0.5;

/** @param {Client} client @param {Offer} offer @param {Blob} file @returns {Promise<Opinion>} */
export async function opinionOf(client, offer, file) {
  /** @type {Opinion} */
  const opinion = {};
  if (offer.classifier) {
    const { body } = await client.request("v1/classify", WHOLE, "application/json", file);
    opinion.label = labelOf(parse(await body.text()).labels[0]);
  }
  if (offer.detector)
    opinion.detections = (await client.detect(file, WHOLE)).boxes.map(detectionOf);
  return opinion;
}

/** How many of the scene's detections a picture has too. @param {Detection[]} found @param {Detection[]} inScene */
export function matches(found, inScene) {
  const unmatched = [...found];
  for (const { name, box } of inScene) {
    const n = unmatched.findIndex(
      (each) => each.name === name && overlap(each.box, box) >= SAME_TARGET,
    );
    if (n >= 0) unmatched.splice(n, 1);
  }
  return found.length - unmatched.length;
}

/** Intersection over union. @param {Rectangle} a @param {Rectangle} b */
function overlap(a, b) {
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const down = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  const shared = Math.max(across, 0) * Math.max(down, 0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** @param {Box} found @returns {Detection} */
function detectionOf({ left, top, right, bottom, score, label, text }) {
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  return { name: text ? `“${text}”` : (label ?? "target"), confidence: score, box };
}

/** @param {{ name: string | null, index: number, confidence: number }} label */
function labelOf({ name, index, confidence }) {
  return { name: name ?? `class ${index}`, confidence };
}
