/** The service's address, its REST calls, and trying again when it is busy. */

import { ServiceError, UnreachableError, timedOut } from "./errors.js";
import { Session } from "./session.js";
import { mediaType, parse, snakeCase } from "./wire.js";

/** @import { Bandwidth, Camera, Detection, ImageFile, Options, SessionOptions } from "./foveate.js" */

export class Client {
  #url;
  #apiKey;
  #timeout;
  #retries;
  #signal;

  /**
   * @param {string | URL} url
   * @param {{ apiKey?: string, timeout?: number, retries?: number, signal?: AbortSignal }} [options]
   *   `timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries.
   *   `signal` aborts the REST calls.
   */
  constructor(url, { apiKey, timeout = 60, retries = 3, signal } = {}) {
    this.#url = String(url).replace(/\/?$/, "/");
    this.#apiKey = apiKey;
    this.#timeout = timeout;
    this.#retries = retries;
    this.#signal = signal;
  }

  /**
   * Read a share of an image's pixels, and get the picture rebuilt from them.
   * @param {ImageFile} image @param {Options} [options]
   * @returns {Promise<{ image: Blob, pixelsRead: number, warning: string | null }>}
   */
  async reconstruct(image, { format = "png", ...query } = {}) {
    const { body, headers } = await this.request("v1/reconstruct", query, mediaType(format), image);
    const pixelsRead = Number(headers.get("Foveate-Pixels-Read"));
    return { image: body, pixelsRead, warning: headers.get("Foveate-Warning") };
  }

  /**
   * Read an overview and a few windows, and find or read targets with the server's detector.
   * @param {ImageFile} image @param {Options & { threshold?: number }} [options]
   * @returns {Promise<Detection>}
   */
  async detect(image, options = {}) {
    const { body, headers } = await this.request("v1/detect", options, "application/json", image);
    return { ...parse(await body.text()), warning: headers.get("Foveate-Warning") };
  }

  /**
   * The server's ledger, with sensor time on the given link.
   * @param {{ rate?: number, exposure?: number }} [link] @returns {Promise<Bandwidth>}
   */
  async bandwidth(link = {}) {
    const { body } = await this.request("v1/bandwidth", link);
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

  /**
   * Call any route: with a file as a POST, and without one as a GET.
   * @param {string} path @param {object} [query] @param {string} [accept] @param {ImageFile} [file]
   * @returns {Promise<{ body: Blob, headers: Headers }>}
   */
  request(path, query = {}, accept = "application/json", file) {
    const url = new URL(path, this.#url);
    for (const [name, value] of Object.entries(snakeCase(query))) {
      if (value != null) url.searchParams.set(name, value);
    }
    const sent = new Headers({ Accept: accept });
    if (this.#apiKey) sent.set("Authorization", `Bearer ${this.#apiKey}`);
    return this.#retrying(async () => {
      const deadline = AbortSignal.timeout(Math.ceil(this.#timeout * 1000));
      let reply, body;
      try {
        reply = await fetch(url, {
          method: file ? "POST" : "GET",
          headers: sent,
          body: file,
          signal: AbortSignal.any([deadline, this.#signal ?? deadline]),
        });
        body = await reply.blob();
      } catch (cause) {
        this.#signal?.throwIfAborted();
        if (deadline.aborted) throw timedOut(this.#timeout);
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

/** Retry-After holds whole seconds or a date. @param {string | null} header */
function seconds(header) {
  if (!header) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

/** @param {string} text */
function base64url(text) {
  const base64 = btoa(String.fromCharCode(...new TextEncoder().encode(text)));
  return base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
