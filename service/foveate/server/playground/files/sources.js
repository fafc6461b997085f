/** Where scenes come from: an image file, or the webcam. */

import { penOf, pictureOf } from "./pictures.js";

/**
 * @import { Client } from "./foveate.js"
 * @import { Picture, Size } from "./pictures.js"
 * @typedef {Picture & { original: Size, warning?: string | null }} Scene
 *   `original` is its size before it was shrunk.
 * @typedef {object} Source
 * @property {string} id Of the button that stands for it.
 * @property {string} name
 * @property {(client: Client) => Promise<Scene>} capture
 * @property {boolean} [live]
 * @property {() => void} [release]
 */

/** The longer side of a webcam's frame: small enough for several frames a second. */
const LIVE_SIDE = 384;

/**
 * The server decodes the file, so the page reads what the service reads, and in the same way.
 * @param {string} id @param {string} name @param {(client: Client) => Promise<Blob>} fetchFile
 * @returns {Source}
 */
export function still(id, name, fetchFile) {
  /** @type {Scene | undefined} */
  let scene;
  /** @param {Client} client */
  async function load(client) {
    const file = await fetchFile(client);
    const { body, headers } = await client.request("playground/scene", {}, "image/png", file);
    const [width, height] = String(headers.get("Foveate-Original-Size")).split("x").map(Number);
    const warning = headers.get("Foveate-Warning");
    return { ...(await pictureOf(body)), original: { width, height }, warning };
  }
  return { id, name, capture: async (client) => (scene ??= await load(client)) };
}

/** A webcam's last frame. @param {Scene} scene @returns {Source} */
export function lastFrame(scene) {
  const warning = "The webcam has stopped, and this is its last frame.";
  return { id: "", name: "The last frame", capture: async () => ({ ...scene, warning }) };
}

export class WebcamStopped extends Error {
  message = "The webcam stopped.";
}

/** @implements {Source} */
export class Webcam {
  id = "webcam";
  name = "The webcam";
  live = true;
  /** @type {Scene | undefined} */
  last;
  #video = Object.assign(document.createElement("video"), { muted: true, playsInline: true });
  /** @type {Promise<MediaStreamTrack> | undefined} */
  #track;

  async capture() {
    const track = await (this.#track ??= this.#start()).catch((error) => {
      this.#track = undefined;
      throw new Error(`The webcam did not start: ${error.message}`);
    });
    // A hidden tab has no animation frames, and a muted track only black ones.
    do await new Promise(requestAnimationFrame);
    while (track.muted && track.readyState === "live");
    const original = { width: this.#video.videoWidth, height: this.#video.videoHeight };
    if (track.readyState === "ended") {
      this.#track = undefined;
      throw new WebcamStopped();
    }
    const file = await this.#shrunk(original).convertToBlob();
    return (this.last = { ...(await pictureOf(file)), original });
  }

  release() {
    this.#track?.then((track) => track.stop()).catch(() => {});
  }

  async #start() {
    if (!navigator.mediaDevices) throw new Error("it needs a page on HTTPS or localhost.");
    const stream = await navigator.mediaDevices.getUserMedia({ video: true });
    this.#video.srcObject = stream;
    await this.#video.play();
    return stream.getVideoTracks()[0];
  }

  /** A session's frames have one size, so those of a phone that turns are cropped. @param {Size} frame */
  #shrunk(frame) {
    const shrink = Math.min(LIVE_SIDE / Math.max(frame.width, frame.height), 1);
    const width = this.last?.width ?? Math.round(frame.width * shrink);
    const height = this.last?.height ?? Math.round(frame.height * shrink);
    const canvas = new OffscreenCanvas(width, height);
    const [pen, scale] = [penOf(canvas), Math.max(width / frame.width, height / frame.height)];
    pen.setTransform(scale, 0, 0, scale, width / 2, height / 2);
    pen.imageSmoothingQuality = "high";
    pen.drawImage(this.#video, -frame.width / 2, -frame.height / 2);
    return canvas;
  }
}
