/** The service's messages, as they travel. */

/** @import { Bytes, Format } from "./foveate.js" */

const NEWLINE = 10;

/** @param {object} request @param {Bytes} [payload] */
export function encode(request, payload) {
  const json = JSON.stringify(snakeCase(request));
  if (!payload) return json;
  const header = new TextEncoder().encode(`${json}\n`);
  const frame = new Uint8Array(header.length + payload.length);
  frame.set(header);
  frame.set(payload, header.length);
  return frame;
}

/** @param {string | ArrayBuffer} frame */
export function decode(frame) {
  if (typeof frame === "string") return parse(frame);
  const bytes = new Uint8Array(frame);
  const end = bytes.indexOf(NEWLINE);
  const header = parse(new TextDecoder().decode(bytes.subarray(0, end)));
  return { ...header, payload: bytes.subarray(end + 1) };
}

/** The server's JSON, with its names in camel case. @param {string} json */
export function parse(json) {
  /** @param {[string, unknown]} field */
  const camel = ([name, value]) => [name.replace(/_(.)/g, (_, c) => c.toUpperCase()), value];
  return JSON.parse(json, (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).map(camel)) : value,
  );
}

/** The same fields under the server's names. @param {object} fields */
export function snakeCase(fields) {
  /** @param {[string, any]} field */
  const snake = ([name, value]) => [name.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`), value];
  const sent = Object.fromEntries(Object.entries(fields).map(snake));
  if (sent.profile instanceof Object) sent.profile = JSON.stringify(snakeCase(sent.profile));
  return sent;
}

/** @param {Format} format */
export function mediaType(format) {
  return format === "npy" ? "application/x-npy" : `image/${format}`;
}
