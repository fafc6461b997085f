/** One look at one source, from the opening of its session to its close. */

import { rectangles } from "./foveate.js";

/**
 * @import { Client, Glimpse, Session } from "./foveate.js"
 * @import { Display } from "./display.js"
 * @import { Scene, Source } from "./scenes.js"
 * @typedef {{ x: number, y: number, radius: number }} Aim x and y are shares of the scene's sides.
 */

const LEAST_BUDGET = 0.02;

export class Tour {
  #client;
  #source;
  #display;
  /** @type {Session | undefined} */
  #session;
  /** @type {Aim | undefined} */
  #aim;
  #moved = () => {};
  #abort = new AbortController();

  /**
   * @param {Client} client @param {Source} source @param {Display} display
   * @param {Aim} [aim] Where the fovea starts. Without one, the policy steers.
   */
  constructor(client, source, display, aim) {
    this.#client = client;
    this.#source = source;
    this.#display = display;
    this.#aim = aim;
  }

  /** @param {Aim} aim */
  steer(aim) {
    this.#aim = aim;
    this.#moved();
  }

  end() {
    this.#abort.abort();
    this.#session?.close();
    this.#moved();
  }

  /**
   * @param {{ preset: string, budget: number, rate: number }} options
   * @param {(busy: boolean) => void} onBusy
   */
  async play(options, onBusy) {
    const { live } = this.#source;
    try {
      let scene = await this.#capture();
      this.#session = await this.#client.session(scene.file, {
        ...options,
        video: live && !this.#aim,
      });
      for (const session = this.#session; ;) {
        const aim = this.#aim;
        await (aim ? this.#look(session, scene, aim) : this.#run(session, scene));
        onBusy(false);
        if (live) await session.advance((scene = await this.#capture()).file);
        else if (!aim) return;
        else if (aim === this.#aim) await new Promise((wake) => (this.#moved = () => wake(null)));
      }
    } catch (error) {
      if (!this.#abort.signal.aborted) throw error;
    } finally {
      this.#session?.close();
    }
  }

  async #capture() {
    const scene = await this.#unlessEnded(this.#source.capture());
    this.#display.beginFrame(scene.canvas);
    return scene;
  }

  /** @param {Session} session @param {Scene} scene */
  async #run(session, scene) {
    this.#abort.signal.throwIfAborted();
    this.#display.ring(undefined);
    for await (const event of session.run(this.#source.live ? "last" : "each")) {
      await (event.type === "glimpse" ? this.#count(event) : this.#compare(event.image, scene));
    }
  }

  /** @param {Session} session @param {Scene} scene @param {Aim} aim */
  async #look(session, scene, { x, y, radius }) {
    this.#abort.signal.throwIfAborted();
    const fovea = { x: x * (session.width - 1), y: y * (session.height - 1), radius };
    this.#display.ring(fovea);
    const glimpse = await session.look(fovea);
    if (glimpse) await this.#count(glimpse);
    await this.#compare(await session.picture(), scene);
  }

  /** @param {Glimpse} glimpse */
  async #count(glimpse) {
    this.#display.glimpse(glimpse, await this.#unlessEnded(rectangles(glimpse.readout)));
  }

  /** Show our picture beside that of an even camera with as many samples. @param {Blob} ours @param {Scene} scene */
  async #compare(ours, scene) {
    const budget = Math.min(Math.max(this.#display.share, LEAST_BUDGET), 1);
    const binned = await this.#client.reconstruct(scene.file, { preset: "binned", budget });
    const images = Promise.all([createImageBitmap(ours), createImageBitmap(binned.image)]);
    this.#display.pictures(...(await this.#unlessEnded(images)), binned.pixelsRead);
  }

  /** The display is shared with the next tour, so an ended one must not draw. @template T @param {Promise<T>} work */
  async #unlessEnded(work) {
    const outcome = await work;
    this.#abort.signal.throwIfAborted();
    return outcome;
  }
}
