/** A client of the foveate service, for browsers and Node. It has no dependencies. */
export { Client } from "./client.js";
export { ClientError, ServiceError, TimedOutError, UnreachableError } from "./errors.js";
export { rectangles } from "./readouts.js";
export { Session } from "./session.js";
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
    [option: string]: unknown;
};
export type SessionOptions = Options & {
    video?: boolean;
    track?: boolean;
    rate?: number;
    exposure?: number;
};
export type Camera = {
    height: number;
    width: number;
    coding?: "light" | "coded";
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
export type Box = {
    left: number;
    top: number;
    right: number;
    bottom: number;
    score: number;
    label: string | null;
    text: string | null;
    classId: number | null;
};
export type Detection = {
    detector: string;
    boxes: Box[];
    height: number;
    width: number;
    glimpses: number;
    windows: {
        left: number;
        top: number;
        width: number;
        height: number;
        bin: number;
    }[];
    pixelsRead: number;
    share: number;
    warning: string | null;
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
/**
 * @typedef {import("./readouts.js").Bytes} Bytes
 * @typedef {Blob | ArrayBuffer | Bytes} ImageFile
 * @typedef {"png" | "jpeg" | "webp" | "npy"} Format
 * @typedef {{ x: number, y: number, radius?: number }} Fovea
 * @typedef {import("./readouts.js").Rectangle} Rectangle
 * @typedef {{ budget?: number, preset?: string, seed?: number, size?: number, format?: Format,
 *   [option: string]: unknown }} Options
 *   Any other option of the service is passed on too: `bitDepth` is sent as `bit_depth`.
 * @typedef {Options & { video?: boolean, track?: boolean, rate?: number, exposure?: number }} SessionOptions
 * @typedef {{ height: number, width: number, coding?: "light" | "coded",
 *   read(readout: Bytes): Bytes | Promise<Bytes> }} Camera
 *   `read` answers a readout with its samples: red, green and blue for each of its `rectangles`.
 *   `coding` says what they are means of. Without it, the server checks.
 * @typedef {{ type: "glimpse", frame: number, sensor: string, pixelsRead: number, share: number,
 *   sensorSeconds: number, readout: Bytes, samples: Bytes }} Glimpse
 * @typedef {{ type: "picture", frame: number, image: Blob }} Picture
 * @typedef {{ id: number, left: number, top: number, width: number, height: number }} Sighting
 * @typedef {{ left: number, top: number, right: number, bottom: number, score: number,
 *   label: string | null, text: string | null, classId: number | null }} Box
 * @typedef {{ detector: string, boxes: Box[], height: number, width: number, glimpses: number,
 *   windows: { left: number, top: number, width: number, height: number, bin: number }[],
 *   pixelsRead: number, share: number, warning: string | null }} Detection
 * @typedef {{ frames: number, glimpses: number, samples: number, pixelsRead: number, bytes: number,
 *   scenePixels: number, share: number, wall: { seconds: number, pixelsPerSecond: number },
 *   sensor: { rate: number, exposure: number, seconds: number, pixelsPerSecond: number,
 *   frameRate: number, uniformFrameRate: number } }} Usage
 * @typedef {{ seconds: number, pixelsPerSecond: number, bytesPerSecond: number,
 *   glimpsesPerSecond: number, framesPerSecond: number }} Rates
 * @typedef {{ total: Usage, recent: Rates[], openStreams: number }} Bandwidth
 */
