/** @param {object} request @param {Bytes} [payload] */
export function encode(request: object, payload?: Bytes): string | Uint8Array<ArrayBuffer>;
/** @param {string | ArrayBuffer} frame */
export function decode(frame: string | ArrayBuffer): any;
/** The server's JSON, with its names in camel case. @param {string} json */
export function parse(json: string): any;
/** @param {Format} format */
export function mediaType(format: Format): string;
import type { Bytes } from "./foveate.js";
import type { Format } from "./foveate.js";
