export { rectangles } from "./readouts.js";
/** Base of every error of a call. */
export class ClientError extends Error {
}
/** The connection could not be made, or was lost. */
export class UnreachableError extends ClientError {
}
/** The server did not answer in time. */
export class TimedOutError extends ClientError {
}
/** The server said no. `status` is as in HTTP, and `retryAfter` is in seconds. */
export class ServiceError extends ClientError {
    /** @param {number} status @param {string} detail @param {number} [retryAfter] */
    constructor(status: number, detail: string, retryAfter?: number);
    status: number;
    retryAfter: number | undefined;
}
export class Client {
    /**
     * @param {string | URL} url
     * @param {{ apiKey?: string, timeout?: number, retries?: number }} [options]
     *   `timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries.
     */
    constructor(url: string | URL, { apiKey, timeout, retries }?: {
        apiKey?: string;
        timeout?: number;
        retries?: number;
    });
    /**
     * Read a share of an image's pixels, and get the picture rebuilt from them.
     * @param {ImageFile} image @param {Options} [options]
     * @returns {Promise<{ image: Blob, pixelsRead: number }>}
     */
    reconstruct(image: ImageFile, { format, ...query }?: Options): Promise<{
        image: Blob;
        pixelsRead: number;
    }>;
    /**
     * The server's ledger, with sensor time on the given link.
     * @param {{ rate?: number, exposure?: number }} [link] @returns {Promise<Bandwidth>}
     */
    bandwidth(link?: {
        rate?: number;
        exposure?: number;
    }): Promise<Bandwidth>;
    /**
     * A stream of glimpses: of an image that the server holds, or of a camera that stays here.
     * @param {ImageFile | Camera} source @param {SessionOptions} [options] @returns {Promise<Session>}
     */
    session(source: ImageFile | Camera, options?: SessionOptions): Promise<Session>;
    #private;
}
/** One stream. Await each call before the next; only `close` may interrupt. */
export class Session {
    /**
     * `Client.session` calls this.
     * @param {WebSocket} socket @param {number} timeout
     * @param {ImageFile | Camera} source @param {SessionOptions} options
     */
    static open(socket: WebSocket, timeout: number, source: ImageFile | Camera, options: SessionOptions): Promise<Session>;
    /** @private @param {WebSocket} socket @param {number} timeout */
    private constructor();
    height: number;
    width: number;
    frame: number;
    /** The pixels that one frame's budget buys. */
    allowance: number;
    /** @type {Usage | undefined} The session's ledger, once it has closed. */
    summary: Usage | undefined;
    /**
     * One glimpse, at `fovea` or where the policy chooses. Null once its budget is spent.
     * @param {Fovea} [fovea] @returns {Promise<Glimpse | null>}
     */
    look(fovea?: Fovea): Promise<Glimpse | null>;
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
    #private;
}
export type Bytes = import("./readouts.js").Bytes;
export type ImageFile = Blob | ArrayBuffer | Bytes;
export type Format = "png" | "jpeg" | "webp" | "npy";
export type Fovea = {
    x: number;
    y: number;
    radius?: number;
};
export type Rectangle = import("./readouts.js").Rectangle;
export type Options = {
    budget?: number;
    preset?: string;
    seed?: number;
    size?: number;
    format?: Format;
};
export type SessionOptions = Options & {
    video?: boolean;
    track?: boolean;
    rate?: number;
    exposure?: number;
};
/**
 * `read` answers a readout with its samples: red, green and blue for each of its `rectangles`.
 */
export type Camera = {
    height: number;
    width: number;
    read(readout: Bytes): Bytes | Promise<Bytes>;
};
export type Glimpse = {
    type: "glimpse";
    frame: number;
    sensor: string;
    pixelsRead: number;
    share: number;
    sensorSeconds: number;
    readout: Bytes;
    samples: Bytes;
};
export type Picture = {
    type: "picture";
    frame: number;
    image: Blob;
};
export type Sighting = {
    id: number;
    left: number;
    top: number;
    width: number;
    height: number;
};
export type Usage = {
    frames: number;
    glimpses: number;
    samples: number;
    pixelsRead: number;
    bytes: number;
    scenePixels: number;
    share: number;
    wall: {
        seconds: number;
        pixelsPerSecond: number;
    };
    sensor: {
        rate: number;
        exposure: number;
        seconds: number;
        pixelsPerSecond: number;
        frameRate: number;
        uniformFrameRate: number;
    };
};
export type Rates = {
    seconds: number;
    pixelsPerSecond: number;
    bytesPerSecond: number;
    glimpsesPerSecond: number;
    framesPerSecond: number;
};
export type Bandwidth = {
    total: Usage;
    recent: Rates[];
    openStreams: number;
};
