/** A run answers one question: it drives the server, and puts what comes back into the state. */

import { Client, ServiceError, UnreachableError, rectangles } from "./foveate.js";
import { carry, sleep } from "./link.js";
import { Mosaic } from "./mosaic.js";
import { opinionOf } from "./opinions.js";
import { pictureOf } from "./pictures.js";
import { WebcamStopped } from "./sources.js";
import { NO_COMPARISON, changes, runnable, state, update } from "./state.js";
import { parse } from "./wire.js";

/**
 * @import { Glimpse, Session } from "./foveate.js"
 * @import { Opinion } from "./opinions.js"
 * @import { Picture } from "./pictures.js"
 * @import { Scene, Source } from "./sources.js"
 * @import { Answer, Look, Offer, Problem, State } from "./state.js"
 */

/** In seconds: the wait for a slider to rest, between tries, and for any one answer. */
const [SETTLE, RETRY, TIMEOUT] = [0.15, 2, 300];
/** A scene of up to this many pixels is rebuilt after every glimpse. */
const QUICK_PIXELS = 250_000;
/** These read only the fovea when steered, so the policy first takes its overview. */
const NEED_OVERVIEW = ["windows", "windows-signs"];
/** The status with which the server ends a session that was left idle. */
const IDLE = 408;

/** @type {WeakMap<Scene, Opinion>} */
const sceneOpinions = new WeakMap();

export class Run {
  #source;
  #abort = new AbortController();
  #client;
  /** How many glimpses of a still have crossed the link. A new session repeats them unseen. */
  #carried = 0;
  /** Whether the frame's picture has all its glimpses in it. */
  #rebuilt = true;

  // Each attempt sets these before it reads.
  #offer = /** @type {Offer} */ ({});
  #session = /** @type {Session} */ ({});
  /** This frame's answer so far. A webcam's is shown only once it is whole. */
  #frame = /** @type {Partial<Answer> & Required<Pick<Answer, "scene" | "reading">>} */ ({});

  /** @param {Source} source */
  constructor(source) {
    this.#source = source;
    const options = { apiKey: state.key, timeout: TIMEOUT, retries: 0, signal: this.#abort.signal };
    this.#client = new Client(new URL(".", location.href), options);
  }

  /** From now on, this run changes nothing in the state. */
  end() {
    this.#abort.abort();
  }

  /** @param {() => void} onWebcamStopped */
  async play(onWebcamStopped) {
    try {
      await sleep(SETTLE);
      await this.#retrying(() => this.#attempt());
    } catch (error) {
      if (this.#abort.signal.aborted) return;
      update({ problem: this.#problemOf(error), work: undefined });
      if (error instanceof WebcamStopped) onWebcamStopped();
    }
  }

  async #attempt() {
    // Asked each time, since a server may come back with other settings.
    this.#offer = parse(await (await this.#client.request("playground/offer")).body.text());
    this.#update({ offer: this.#offer, ...runnable(this.#offer, state) });
    const { preset, budget } = state;
    const scene = await this.#source.capture(this.#client);
    if (!this.#source.live) this.#update({ scene });
    const video = this.#source.live && !state.steered;
    const session = await this.#client.session(scene.file, {
      ...this.#camera,
      preset,
      budget,
      video,
    });
    const close = () => session.close();
    this.#abort.signal.addEventListener("abort", close);
    try {
      this.#session = session;
      this.#update({ problem: undefined });
      this.#beginFrame(scene);
      await (this.#source.live ? this.#film() : state.steered ? this.#steer() : this.#watch());
    } finally {
      this.#abort.signal.removeEventListener("abort", close);
      close();
    }
  }

  /** The server's first profile is its default, and may have no name that a request can give. */
  get #camera() {
    return { profile: state.profile === this.#offer.profiles[0] ? undefined : state.profile };
  }

  async #watch() {
    const { scene } = this.#frame;
    const quick = scene.width * scene.height <= QUICK_PIXELS;
    while (await this.#look()) if (quick) await this.#rebuild();
    this.#stopRepeating();
    await this.#rebuild();
    this.#session.close();
    const { mosaic, even } = this.#frame.reading;
    if (!state.lens && !even) this.#update({ lens: mosaic.densest() });
    await this.#compare();
    await this.#askModels();
    this.#update({ work: undefined });
  }

  async #steer() {
    for (const look of state.looks) this.#show({ spent: !(await this.#look(look)) });
    this.#stopRepeating();
    for (;;) {
      await this.#rebuild();
      if (!state.aim) await this.#compare();
      if (!state.aim) await this.#askModels();
      this.#update({ work: undefined });
      while (!state.aim) await this.#nextChange();
      // A look that did not fit waits for a larger budget, until another takes its place.
      const { aim, looks, spent } = state;
      const taken = spent ? looks.slice(0, -1) : looks;
      this.#update({ aim: undefined, looks: [...taken, aim], work: "Reading" });
      this.#show({ spent: !(await this.#look(aim)) });
    }
  }

  async #film() {
    for (;;) {
      const look = { x: 0.5, y: 0.5, ...state.lens, radius: state.radius };
      if (state.steered) this.#show({ spent: !(await this.#look(look)) });
      else while (await this.#look());
      await this.#rebuild();
      await this.#compare();
      this.#update({ ...NO_COMPARISON, ours: undefined, ...this.#frame, work: undefined });
      const scene = await this.#source.capture(this.#client);
      await this.#session.advance(scene.file);
      this.#beginFrame(scene);
    }
  }

  /** @param {Scene} scene */
  #beginFrame(scene) {
    const reading = { mosaic: new Mosaic(scene), pixels: 0, glimpses: 0, even: true };
    this.#frame = { scene, reading };
    if (this.#source.live) this.#carried = 0;
  }

  /** One glimpse, here or where the policy chooses. False if the budget does not buy it. @param {Look} [at] */
  async #look(at) {
    const { scene, reading } = this.#frame;
    const fovea = at && { ...at, x: at.x * (scene.width - 1), y: at.y * (scene.height - 1) };
    if (at && !reading.glimpses && NEED_OVERVIEW.includes(String(state.preset))) await this.#look();
    this.#show({ work: "Reading" });
    const glimpse = await this.#session.look(fovea, { withinBudget: true });
    if (glimpse) await this.#receive(glimpse);
    return Boolean(glimpse);
  }

  /** Lay a glimpse's samples as they cross the link. @param {Glimpse} glimpse */
  async #receive({ readout, samples, sensor, pixelsRead }) {
    const before = this.#frame.reading;
    const { mosaic } = before;
    const patches = await rectangles(readout).catch(() => undefined);
    if (!patches) mosaic.show(await pictureOf(await this.#session.picture("glimpse")));
    const [glimpses, even] = [before.glimpses + 1, before.even && sensor === "binned"];
    this.#show({ ...NO_COMPARISON });
    let laid = 0;
    for await (const crossed of glimpses > this.#carried ? carry(pixelsRead) : [pixelsRead]) {
      const end = Math.floor((patches?.length ?? 0) * (crossed / pixelsRead));
      if (patches) mosaic.lay(patches, samples, laid, (laid = end));
      const pixels = before.pixels + Math.floor(crossed);
      this.#show({ reading: { mosaic, pixels, glimpses, even } });
    }
    this.#carried = Math.max(this.#carried, glimpses);
    this.#rebuilt = false;
  }

  async #rebuild() {
    if (this.#rebuilt || this.#repeating) return;
    this.#show({ work: "Rebuilding the picture" });
    this.#show({ ours: await pictureOf(await this.#session.picture()) });
    this.#rebuilt = true;
  }

  /** Give an evenly binned camera as many samples. */
  async #compare() {
    const { scene, reading, ours, binned } = this.#frame;
    if (!ours || binned) return;
    this.#show({ work: "Binning evenly" });
    const share = (reading.pixels + 0.5) / (scene.width * scene.height); // the server rounds down
    const budget = Math.min(Math.max(share, this.#offer.minBudget), 1);
    const options = { ...this.#camera, preset: "binned", budget };
    try {
      const { image, pixelsRead } = await this.#retrying(() =>
        this.#client.reconstruct(scene.file, options),
      );
      this.#show({ binned: { ...(await pictureOf(image)), pixelsRead } });
    } catch (error) {
      if (!(error instanceof ServiceError && error.status === 422)) throw error;
      this.#show({ noRival: error.message });
    }
  }

  async #askModels() {
    const { scene, ours, binned } = this.#frame;
    if (!ours || !(this.#offer.classifier || this.#offer.detector)) return;
    for (const [subject, picture] of Object.entries({ ours, binned, scene })) {
      const { opinions = {} } = this.#frame;
      if (!picture || subject in opinions || state.aim) continue;
      this.#show({ work: "Asking the model" });
      const known = picture === scene ? sceneOpinions.get(scene) : undefined;
      const opinion = known ?? (await this.#opinionOf(picture));
      if (picture === scene && !opinion.failure) sceneOpinions.set(scene, opinion);
      this.#show({ opinions: { ...opinions, [subject]: opinion } });
    }
  }

  /** A model that fails costs its own line, and not the pictures. @param {Picture} picture @returns {Promise<Opinion>} */
  #opinionOf({ file }) {
    return this.#retrying(() =>
      opinionOf(this.#client, this.#offer, file).catch((error) => {
        if (!(error instanceof ServiceError) || [401, 429, 503].includes(error.status)) throw error;
        return { failure: error.message };
      }),
    );
  }

  get #repeating() {
    return this.#frame.reading.glimpses < this.#carried;
  }

  /** A server that came back with other models may take fewer glimpses than it did. */
  #stopRepeating() {
    this.#carried = this.#frame.reading.glimpses;
  }

  /** Add to this frame's answer. @param {Partial<Answer>} more */
  #show(more) {
    Object.assign(this.#frame, more);
    this.#update(this.#source.live || this.#repeating ? {} : more);
  }

  /** @param {Partial<State>} changed */
  #update(changed) {
    this.#abort.signal.throwIfAborted();
    if (Object.keys(changed).length) update(changed);
  }

  async #nextChange() {
    await new Promise((wake) => changes.addEventListener("change", wake, { once: true }));
    this.#abort.signal.throwIfAborted();
  }

  /** Try for as long as the trouble is of a kind that passes. @template T @param {() => Promise<T>} work */
  async #retrying(work) {
    for (;;) {
      try {
        const outcome = await work();
        if (state.problem) this.#update({ problem: undefined });
        return outcome;
      } catch (error) {
        const problem = this.#problemOf(error);
        if (problem.kind !== "retrying") throw error;
        const idle = error instanceof ServiceError && error.status === IDLE;
        this.#update(idle ? {} : { problem });
        await sleep(idle ? 0 : RETRY);
      }
    }
  }

  /** @param {any} error @returns {Problem} */
  #problemOf(error) {
    const status = error instanceof ServiceError ? error.status : 0;
    if (status === 401) {
      const text = state.key
        ? "The server refused that API key."
        : "This server needs its API key.";
      return { kind: "locked", text };
    }
    if (error instanceof UnreachableError || [IDLE, 502, 504].includes(status))
      return { kind: "retrying", text: "The server cannot be reached. Trying again…" };
    if ([429, 503].includes(status))
      return { kind: "retrying", text: "The server is busy. Trying again…" };
    return {
      kind: "failed",
      text: status ? `${this.#source.name}: ${error.message}` : error.message,
    };
  }
}
