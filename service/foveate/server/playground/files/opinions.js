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

/** @param {Client} client @param {Offer} offer @param {Blob} file @returns {Promise<Opinion>} */
export async function opinionOf(client, offer, file) {
  /** @param {string} path */
  const post = async (path) =>
    parse(await (await client.request(path, WHOLE, "application/json", file)).body.text());
  return {
    label: offer.classifier ? labelOf((await post("v1/classify")).labels[0]) : undefined,
  };
}

/** @param {{ name: string | null, index: number, confidence: number }} label */
function labelOf({ name, index, confidence }) {
  return { name: name ?? `class ${index}`, confidence };
}
