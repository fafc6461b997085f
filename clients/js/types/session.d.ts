/** A stream of glimpses over a WebSocket. */
import type { Camera, Fovea, Glimpse, ImageFile, Picture, SessionOptions, Sighting, Usage } from "./foveate.js";
/**
 * @import { ClientError } from "./errors.js"
 * @import { Bytes, Camera, Fovea, Glimpse, ImageFile, Picture, SessionOptions, Sighting, Usage }
 *   from "./foveate.js"
 */
/** One stream. Await each call before the next; only `close` may interrupt. */
export declare class Session {
    #private;
    height: number;
    width: number;
    frame: number;
    /** The pixels that one frame's budget buys. */
    allowance: number;
    /** @type {Usage | undefined} The session's ledger, once it has closed. */
    summary: Usage | undefined;
    /** @type {string | null} Why this frame's image was probably misread, if it was. */
    warning: string | null;
    /** @private @param {WebSocket} socket @param {number} timeout */
    private constructor();
    /**
     * `Client.session` calls this.
     * @param {WebSocket} socket @param {number} timeout
     * @param {ImageFile | Camera} source @param {SessionOptions} options
     */
    static open(socket: WebSocket, timeout: number, source: ImageFile | Camera, options: SessionOptions): Promise<Session>;
    /**
     * One glimpse, at `fovea` or where the policy chooses. Null once its budget is spent.
     * @param {Fovea} [fovea]
     * @param {{ withinBudget?: boolean }} [options] Whether the budget holds for a fovea too.
     * @returns {Promise<Glimpse | null>}
     */
    look(fovea?: Fovea, { withinBudget }?: {
        withinBudget?: boolean;
    }): Promise<Glimpse | null>;
    /** @param {"reconstruction" | "glimpse"} [view] @returns {Promise<Blob>} */
    picture(view?: "reconstruction" | "glimpse"): Promise<Blob>;
    /**
     * Let the policy spend what is left of this frame's budget. Leaving the loop stops it.
     * @param {"each" | "last" | "none"} [pictures] After which glimpses a picture comes.
     * @returns {AsyncGenerator<Glimpse | Picture, void, void>}
     */
    run(pictures?: "each" | "last" | "none"): AsyncGenerator<Glimpse | Picture, void, void>;
    /**
     * Read this frame, and give the tracks in it. The session must be opened with `track`.
     * @returns {Promise<Sighting[]>}
     */
    track(): Promise<Sighting[]>;
    /**
     * Begin the next frame: this image, or whatever the caller's own camera now sees.
     * @param {ImageFile} [image]
     */
    advance(image?: ImageFile): Promise<void>;
    /** End the session, and take its summary if the connection still allows. */
    close(): Promise<Usage | undefined>;
}
