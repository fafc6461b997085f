/** A client of the foveate service, for browsers and Node. It has no dependencies. */

import { viewOf } from "./readouts.js";

export { rectangles } from "./readouts.js";

/**
 * @typedef {import("./readouts.js").Bytes} Bytes
 * @typedef {Blob | ArrayBuffer | Bytes} ImageFile
 * @typedef {"png" | "jpeg" | "webp" | "npy"} Format
 * @typedef {{ x: number, y: number, radius?: number }} Fovea
 * @typedef {import("./readouts.js").Rectangle} Rectangle
 * @typedef {{ budget?: number, preset?: string, seed?: number, size?: number, format?: Format }} Options
 * @typedef {Options & { video?: boolean, track?: boolean, rate?: number, exposure?: number }} SessionOptions
 * @typedef {{ height: number, width: number, read(readout: Bytes): Bytes | Promise<Bytes> }} Camera
 *   `read` answers a readout with its samples: red, green and blue for each of its `rectangles`.
 * @typedef {{ type: "glimpse", frame: number, sensor: string, pixelsRead: number, share: number,
 *   sensorSeconds: number, readout: Bytes, samples: Bytes }} Glimpse
 * @typedef {{ type: "picture", frame: number, image: Blob }} Picture
 * @typedef {{ id: number, left: number, top: number, width: number, height: number }} Sighting
 * @typedef {{ frames: number, glimpses: number, samples: number, pixelsRead: number, bytes: number,
 *   scenePixels: number, share: number, wall: { seconds: number, pixelsPerSecond: number },
 *   sensor: { rate: number, exposure: number, seconds: number, pixelsPerSecond: number,
 *   frameRate: number, uniformFrameRate: number } }} Usage
 * @typedef {{ seconds: number, pixelsPerSecond: number, bytesPerSecond: number,
 *   glimpsesPerSecond: number, framesPerSecond: number }} Rates
 * @typedef {{ total: Usage, recent: Rates[], openStreams: number }} Bandwidth
 */

const NEWLINE = 10;

/** Base of every error of a call. */
export class ClientError extends Error {
  name = this.constructor.name;
}

/** The connection could not be made, or was lost. */
export class UnreachableError extends ClientError {}

/** The server did not answer in time. */
export class TimedOutError extends ClientError {}

/** The server said no. `status` is as in HTTP, and `retryAfter` is in seconds. */
export class ServiceError extends ClientError {
  /** @param {number} status @param {string} detail @param {number} [retryAfter] */
  constructor(status, detail, retryAfter) {
    super(detail);
    this.status = status;
    this.retryAfter = retryAfter;
  }
}

export class Client {
  #url;
  #apiKey;
  #timeout;
  #retries;

  /**
   * @param {string | URL} url
   * @param {{ apiKey?: string, timeout?: number, retries?: number }} [options]
   *   `timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries.
   */
  constructor(url, { apiKey, timeout = 60, retries = 3 } = {}) {
    this.#url = String(url).replace(/\/?$/, "/");
    this.#apiKey = apiKey;
    this.#timeout = timeout;
    this.#retries = retries;
  }

  /**
   * Read a share of an image's pixels, and get the picture rebuilt from them.
   * @param {ImageFile} image @param {Options} [options]
   * @returns {Promise<{ image: Blob, pixelsRead: number }>}
   */
  async reconstruct(image, { format = "png", ...query } = {}) {
    const { body, headers } = await this.#fetch("v1/reconstruct", query, mediaType(format), image);
    return { image: body, pixelsRead: Number(headers.get("Foveate-Pixels-Read")) };
  }

  /**
   * The server's ledger, with sensor time on the given link.
   * @param {{ rate?: number, exposure?: number }} [link] @returns {Promise<Bandwidth>}
   */
  async bandwidth(link = {}) {
    const { body } = await this.#fetch("v1/bandwidth", link, "application/json");
    return parse(await body.text());
  }

  /**
   * A stream of glimpses: of an image that the server holds, or of a camera that stays here.
   * @param {ImageFile | Camera} source @param {SessionOptions} [options] @returns {Promise<Session>}
   */
  session(source, options = {}) {
    const url = new URL("v1/stream", this.#url).href.replace(/^http/, "ws");
    const protocols = ["foveate.v1"];
    if (this.#apiKey) protocols.push(`foveate.key.${base64url(this.#apiKey)}`);
    return this.#retrying(() =>
      Session.open(new WebSocket(url, protocols), this.#timeout, source, options),
    );
  }

  /** @param {string} path @param {object} query @param {string} accept @param {ImageFile} [file] */
  #fetch(path, query, accept, file) {
    const url = new URL(path, this.#url);
    for (const [name, value] of Object.entries(query)) {
      if (value != null) url.searchParams.set(name, value);
    }
    const sent = new Headers({ Accept: accept });
    if (this.#apiKey) sent.set("Authorization", `Bearer ${this.#apiKey}`);
    return this.#retrying(async () => {
      const signal = AbortSignal.timeout(Math.ceil(this.#timeout * 1000));
      let reply, body;
      try {
        reply = await fetch(url, {
          method: file ? "POST" : "GET",
          headers: sent,
          body: file,
          signal,
        });
        body = await reply.blob();
      } catch (cause) {
        if (signal.aborted) throw timedOut(this.#timeout);
        throw new UnreachableError(`cannot reach ${this.#url}`, { cause });
      }
      if (reply.ok) return { body, headers: reply.headers };
      const text = await body.text();
      const detail = body.type.includes("problem+json") ? parse(text).detail : text.slice(0, 200);
      throw new ServiceError(reply.status, detail, seconds(reply.headers.get("Retry-After")));
    });
  }

  /** @template T @param {() => Promise<T>} attempt @returns {Promise<T>} */
  async #retrying(attempt) {
    for (let tries = 0; ; tries++) {
      try {
        return await attempt();
      } catch (error) {
        if (!(error instanceof ServiceError && [429, 503].includes(error.status))) throw error;
        const wait = error.retryAfter ?? 2 ** tries / 4;
        if (tries >= this.#retries || wait > this.#timeout) throw error;
        // A little longer at random, so that those refused together do not return together.
        await new Promise((wake) => setTimeout(wake, wait * (1000 + 250 * Math.random())));
      }
    }
  }
}

/** One stream. Await each call before the next; only `close` may interrupt. */
export class Session {
  height = 0;
  width = 0;
  frame = 0;
  /** The pixels that one frame's budget buys. */
  allowance = 0;
  /** @type {Usage | undefined} The session's ledger, once it has closed. */
  summary;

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
   * @param {Fovea} [fovea] @returns {Promise<Glimpse | null>}
   */
  async look(fovea) {
    await this.#stop();
    this.#send({ type: "look", fovea });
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
    await this.#patiently(this.#closed).catch(() => {});
    return this.summary;
  }

  /** @param {object} request @param {ImageFile} [image] */
  async #begin(request, image) {
    this.#send(request, image && new Uint8Array(await new Blob([image]).arrayBuffer()));
    const { height, width, frame, allowance } = await this.#receive();
    Object.assign(this, { height, width, frame, allowance });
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
      this.#send({ type: "samples" }, samples);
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
      await this.#patiently(new Promise((wake) => (this.#wake = () => wake(null))));
    }
    const reply = this.#inbox.shift();
    if (reply.type === "done" || reply.type === "error") this.#unfinished = false;
    if (reply.type !== "error") return reply;
    throw new ServiceError(reply.status, reply.detail, reply.retryAfter ?? undefined);
  }

  /** @param {Promise<unknown>} event */
  #patiently(event) {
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

/** @param {object} request @param {Bytes} [payload] */
function encode(request, payload) {
  if (!payload) return JSON.stringify(request);
  const header = new TextEncoder().encode(`${JSON.stringify(request)}\n`);
  const frame = new Uint8Array(header.length + payload.length);
  frame.set(header);
  frame.set(payload, header.length);
  return frame;
}

/** @param {string | ArrayBuffer} frame */
function decode(frame) {
  if (typeof frame === "string") return parse(frame);
  const bytes = new Uint8Array(frame);
  const end = bytes.indexOf(NEWLINE);
  const header = parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return { ...header, payload: bytes.subarray(end + 1) };
}

/** The server's JSON, with its names in camel case. @param {string} json */
function parse(json) {
  /** @param {[string, unknown]} field */
  const camel = ([name, value]) => [name.replace(/_(.)/g, (_, c) => c.toUpperCase()), value];
  return JSON.parse(json, (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).map(camel)) : value,
  );
}

/** @param {any} reply @returns {Picture} */
function pictureOf({ frame, format, payload }) {
  return { type: "picture", frame, image: new Blob([payload], { type: mediaType(format) }) };
}

/** @param {Format} format */
function mediaType(format) {
  return format === "npy" ? "application/x-npy" : `image/${format}`;
}

/** Retry-After holds whole seconds or a date. @param {string | null} header */
function seconds(header) {
  if (!header) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

/** @param {number} timeout */
function timedOut(timeout) {
  return new TimedOutError(`the server did not answer within ${timeout} s`);
}

/** @param {string} text */
function base64url(text) {
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
