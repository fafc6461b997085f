/** The service's messages, as they travel. */
import type { Bytes, Format } from "./foveate.js";
/** @param {object} request @param {Bytes} [payload] */
export declare function encode(request: object, payload?: Bytes): string | Uint8Array<ArrayBuffer>;
/** @param {string | ArrayBuffer} frame */
export declare function decode(frame: string | ArrayBuffer): any;
/** The server's JSON, with its names in camel case. @param {string} json */
export declare function parse(json: string): any;
/** The same fields under the server's names. @param {object} fields */
export declare function snakeCase(fields: object): any;
/** @param {Format} format */
export declare function mediaType(format: Format): string;
