/** What the server's classifier and detector make of a picture. */

import { parse } from "./wire.js";

/**
 * @import { Client, Rectangle } from "./foveate.js"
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
  /** @param {string} path */
  const post = async (path) =>
    parse(await (await client.request(path, WHOLE, "application/json", file)).body.text());
  return {
    label: offer.classifier ? labelOf((await post("v1/classify")).labels[0]) : undefined,
    detections: offer.detector ? (await post("v1/detect")).boxes.map(detectionOf) : undefined,
  };
}

/** How many of the scene's detections a picture has too. @param {Detection[]} found @param {Detection[]} inScene */
export function matches(found, inScene) {
  return inScene.filter(({ name, box }) =>
    found.some((each) => each.name === name && overlap(each.box, box) >= SAME_TARGET),
  ).length;
}

/** Intersection over union. @param {Rectangle} a @param {Rectangle} b */
function overlap(a, b) {
  const across = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const down = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  const shared = Math.max(across, 0) * Math.max(down, 0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** @param {any} found One of the route's boxes. @returns {Detection} */
function detectionOf({ left, top, right, bottom, score, label, text }) {
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  return { name: text ? `“${text}”` : (label ?? "target"), confidence: score, box };
}

/** @param {{ name: string | null, index: number, confidence: number }} label */
function labelOf({ name, index, confidence }) {
  return { name: name ?? `class ${index}`, confidence };
}
