/** Numbers as text, and what the presets and profiles are. */

export const percent = new Intl.NumberFormat("en", {
  style: "percent",
  maximumSignificantDigits: 2,
}).format;

export const compact = new Intl.NumberFormat("en", {
  notation: "compact",
  maximumSignificantDigits: 3,
}).format;

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @type {Record<string, string>} */
export const PRESETS = {
  default: "A coarse look, then finer samples where a network expects detail.",
  windows: "A coarse look, then up to eight sharp rectangles on small details.",
  "windows-signs": "A coarse look, then up to eight sharp rectangles on likely traffic signs.",
  binned: "Even bins, sharpened by a network. It has no fovea.",
  uniform: "Even bins, plainly enlarged. It has no fovea.",
  smooth: "Sharp at one point, and more blurred with distance from it.",
  "saccadic-4x4": "Each glimpse reads one of 16 cells whole, and scattered pixels elsewhere.",
  "saccadic-7x7": "Each glimpse reads one of 49 cells whole, and scattered pixels elsewhere.",
};

/** @type {Record<string, string>} */
export const PROFILES = {
  own: "The camera that this server was started with.",
  ideal: "No noise, no motion and no limits.",
  "ideal-coded": "Ideal, but it averages coded values, as resizing a picture does.",
  "dual-stream": "A phone's noisy sensor, which can read one sharp rectangle.",
  "multi-window": "An industrial grey sensor, which can read eight rectangles.",
  superpixel: "A research sensor that bins each block of pixels in its own way.",
};
