/**
 * The page's one state. The controls and the present `Run` change it, and `render` draws it.
 *
 * It has three parts. The question is what the camera is asked to do. The answer belongs to that
 * question alone, so a new question clears it. The tools may change at any time, and clear nothing.
 */

/**
 * @import { Opinion } from "./opinions.js"
 * @import { Picture } from "./pictures.js"
 * @import { Mosaic } from "./mosaic.js"
 * @import { Scene, Source } from "./sources.js"
 *
 * @typedef {{ x: number, y: number }} Point Shares of the scene's width and height.
 * @typedef {Point & { radius: number }} Look The radius is in pixels.
 * @typedef {{ name: string, budget: number, profiles: string[] }} Preset
 * @typedef {{ presets: Preset[], profiles: string[], minBudget: number, classifier: boolean,
 *   detector: boolean }} Offer What the server can run.
 * @typedef {{ kind: "retrying" | "locked" | "failed", text: string }} Problem
 * @typedef {"scene" | "ours" | "binned"} Subject
 *
 * @typedef {object} Question
 * @property {Source} [source]
 * @property {string} [preset]
 * @property {string} [profile]
 * @property {number} [budget] Without one, the preset's own.
 * @property {boolean} steered Whether the visitor places the foveae.
 * @property {Look[]} looks Where the visitor has looked, so that a lost session can be repeated.
 * @property {string} key
 *
 * @typedef {object} Tools
 * @property {number} rate The link's pixels a second.
 * @property {number} radius Of the next fovea.
 * @property {Point} [lens] The magnifier's centre.
 * @property {Look} [aim] Where the visitor wants to look next.
 * @property {Offer} [offer]
 *
 * @typedef {object} Answer
 * @property {Scene} [scene]
 * @property {{ mosaic: Mosaic, pixels: number, glimpses: number, even: boolean }} [reading]
 *   `even` is true if the camera has read only even bins.
 * @property {Picture} [ours]
 * @property {Picture & { pixelsRead: number }} [binned]
 * @property {string} [noRival] Why this camera cannot bin evenly on so few samples.
 * @property {Partial<Record<Subject, Opinion>>} opinions
 * @property {boolean} spent Whether the visitor's last look did not fit the budget.
 * @property {string} [work] What the page is waiting for.
 * @property {Problem} [problem]
 *
 * @typedef {Question & Tools & Answer} State
 */

/** The part of an answer that one more glimpse makes out of date. */
export const NO_COMPARISON = { binned: undefined, noRival: undefined, opinions: {} };

export const NO_ANSWER = {
  ...NO_COMPARISON,
  scene: undefined,
  reading: undefined,
  ours: undefined,
  spent: false,
  work: "Opening the scene",
  problem: undefined,
};

/** @type {Pick<State, "steered" | "looks" | "aim">} */
export const UNSTEERED = { steered: false, looks: [], aim: undefined };

/** @type {Readonly<State>} */
export let state = { ...UNSTEERED, key: "", rate: 30_000, radius: 16, ...NO_ANSWER };

/** It has a `change` event for each update. */
export const changes = new EventTarget();

/** @param {Partial<State>} changed */
export function update(changed) {
  state = { ...state, ...changed };
  changes.dispatchEvent(new Event("change"));
}

/** Whether the camera can run the preset. @param {Offer} offer @param {string} [preset] @param {string} [profile] */
export function runs({ presets }, preset, profile = "") {
  return presets.some(({ name, profiles }) => name === preset && profiles.includes(profile));
}

/** @param {string} [preset] */
export function hasFovea(preset) {
  return preset !== "binned" && preset !== "uniform";
}

/**
 * The question, or the nearest that this server runs.
 * @param {Offer} offer @param {Question} question
 */
export function runnable({ presets, profiles }, question) {
  const profile = profiles.find((name) => name === question.profile) ?? profiles[0];
  const able = presets.filter((preset) => preset.profiles.includes(profile));
  const asked = able.find(({ name }) => name === question.preset);
  const preset = asked ?? able.find(({ name }) => hasFovea(name)) ?? able[0];
  const budget = (asked && question.budget) ?? preset.budget;
  return { profile, preset: preset.name, budget, ...(hasFovea(preset.name) ? {} : UNSTEERED) };
}
