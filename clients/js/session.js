/** A stream of glimpses over a WebSocket. */

import { ServiceError, UnreachableError, timedOut } from "./errors.js";
import { viewOf } from "./readouts.js";
import { decode, encode, mediaType } from "./wire.js";

/**
 * @import { ClientError } from "./errors.js"
 * @import { Bytes, Camera, Fovea, Glimpse, ImageFile, Picture, SessionOptions, Sighting, Usage }
 *   from "./foveate.js"
 */

/** One stream. Await each call before the next; only `close` may interrupt. */
export class Session {
  height = 0;
  width = 0;
  frame = 0;
  /** The pixels that one frame's budget buys. */
  allowance = 0;
  /** @type {Usage | undefined} The session's ledger, once it has closed. */
  summary;
  /** @type {string | null} Why this frame's image was probably misread, if it was. */
  warning = null;

  #socket;
  #timeout;
  /** @type {Camera | undefined} */
  #camera;
  /** @type {any[]} */
  #inbox = [];
  #wake = () => {};
  /** @type {ClientError | undefined} */
  #ended;
  /** @type {Promise<unknown>} */
  #closed;
  #unfinished = false;
  #tracks = false;

  /** @private @param {WebSocket} socket @param {number} timeout */
  constructor(socket, timeout) {
    this.#socket = socket;
    this.#timeout = timeout;
    socket.binaryType = "arraybuffer";
    socket.onopen = () => this.#arrive({ type: "connected" });
    socket.onmessage = ({ data }) => this.#arrive(decode(data));
    this.#closed = new Promise((closed) => {
      socket.onerror = () => closed(this.#end(new UnreachableError(`lost ${socket.url}`)));
      socket.onclose = ({ code, reason }) => {
        const gone = new UnreachableError(`the stream closed with code ${code}`);
        closed(this.#end(code === 1009 ? new ServiceError(413, reason) : gone));
      };
    });
  }

  /**
   * `Client.session` calls this.
   * @param {WebSocket} socket @param {number} timeout
   * @param {ImageFile | Camera} source @param {SessionOptions} options
   */
  static async open(socket, timeout, source, options) {
    const session = new Session(socket, timeout);
    session.#tracks = Boolean(options.track);
    try {
      await session.#receive();
      if ("read" in source) {
        session.#camera = source;
        await session.#begin({
          ...options,
          type: "open",
          height: source.height,
          width: source.width,
        });
      } else {
        await session.#begin({ ...options, type: "open" }, source);
      }
      return session;
    } catch (error) {
      socket.close();
      throw error;
    }
  }

  /**
   * One glimpse, at `fovea` or where the policy chooses. Null once its budget is spent.
   * @param {Fovea} [fovea]
   * @param {{ withinBudget?: boolean }} [options] Whether the budget holds for a fovea too.
   * @returns {Promise<Glimpse | null>}
   */
  async look(fovea, { withinBudget } = {}) {
    await this.#stop();
    this.#send({ type: "look", fovea, withinBudget });
    const reply = await this.#receive();
    if (reply.type === "done") return null;
    this.#unfinished = true; // until the camera has answered, which it may fail to do
    const glimpse = await this.#glimpse(reply);
    this.#unfinished = false;
    return glimpse;
  }

  /** @param {"reconstruction" | "glimpse"} [view] @returns {Promise<Blob>} */
  async picture(view) {
    await this.#stop();
    this.#send({ type: "show", view });
    return pictureOf(await this.#receive()).image;
  }

  /**
   * Let the policy spend what is left of this frame's budget. Leaving the loop stops it.
   * @param {"each" | "last" | "none"} [pictures] After which glimpses a picture comes.
   * @returns {AsyncGenerator<Glimpse | Picture, void, void>}
   */
  async *run(pictures) {
    await this.#start(pictures);
    try {
      for (let reply; (reply = await this.#receive()).type !== "done";) {
        yield reply.type === "picture" ? pictureOf(reply) : await this.#glimpse(reply);
      }
    } finally {
      if (!this.#ended) await this.#stop();
    }
  }

  /**
   * Read this frame, and give the tracks in it. The session must be opened with `track`.
   * @returns {Promise<Sighting[]>}
   */
  async track() {
    if (!this.#tracks)
      throw new ServiceError(422, "open the session with track: true to get tracks");
    await this.#start("none");
    let reply;
    while ((reply = await this.#receive()).type !== "done") await this.#glimpse(reply);
    return reply.sightings;
  }

  /**
   * Begin the next frame: this image, or whatever the caller's own camera now sees.
   * @param {ImageFile} [image]
   */
  async advance(image) {
    await this.#stop();
    await this.#begin({ type: "advance" }, image);
  }

  /** End the session, and take its summary if the connection still allows. */
  async close() {
    this.#send({ type: "close" });
    this.#end(new UnreachableError("the session is closed"));
    await this.#withTimeout(this.#closed).catch(() => {});
    return this.summary;
  }

  /** @param {object} request @param {ImageFile} [image] */
  async #begin(request, image) {
    this.#send(request, image && new Uint8Array(await new Blob([image]).arrayBuffer()));
    const { height, width, frame, allowance, warning } = await this.#receive();
    Object.assign(this, { height, width, frame, allowance, warning });
  }

  /** @param {string} [pictures] */
  async #start(pictures) {
    await this.#stop();
    this.#send({ type: "run", pictures });
    this.#unfinished = true;
  }

  async #stop() {
    if (this.#unfinished) this.#send({ type: "stop" });
    while (this.#unfinished) await this.#receive();
  }

  /** @param {any} reply @returns {Promise<Glimpse>} */
  async #glimpse({ payload, ...line }) {
    if (this.#camera) {
      const samples = await this.#camera.read(payload);
      this.#send({ type: "samples", coding: this.#camera.coding }, samples);
      return { ...line, type: "glimpse", readout: payload, samples };
    }
    const end = 12 + viewOf(payload).getUint32(8, true);
    return { ...line, readout: payload.subarray(12, end), samples: payload.subarray(end) };
  }

  /** @param {object} request @param {Bytes} [payload] */
  #send(request, payload) {
    if (this.#ended || this.#socket.readyState !== WebSocket.OPEN) return; // `#receive` says why
    this.#socket.send(encode(request, payload));
  }

  async #receive() {
    while (!this.#inbox.length) {
      if (this.#ended) throw this.#ended;
      await this.#withTimeout(new Promise((wake) => (this.#wake = () => wake(null))));
    }
    const reply = this.#inbox.shift();
    if (reply.type === "done" || reply.type === "error") this.#unfinished = false;
    if (reply.type !== "error") return reply;
    throw new ServiceError(reply.status, reply.detail, reply.retryAfter ?? undefined);
  }

  /** @param {Promise<unknown>} event */
  #withTimeout(event) {
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        this.#end(timedOut(this.#timeout));
        this.#socket.close(); // or a late reply would be taken for the next one
        reject(this.#ended);
      }, this.#timeout * 1000);
      event.then(() => resolve(clearTimeout(timer)));
    });
  }

  /** @param {any} reply */
  #arrive(reply) {
    if (reply.type === "summary") this.summary = reply;
    else if (!this.#ended) this.#inbox.push(reply);
    this.#wake();
  }

  /** @param {ClientError} reason */
  #end(reason) {
    this.#ended ??= reason;
    this.#wake();
  }
}

/** @param {any} reply @returns {Picture} */
function pictureOf({ frame, format, payload }) {
  return { type: "picture", frame, image: new Blob([payload], { type: mediaType(format) }) };
}
