/** The service's address, its REST calls, and trying again when it is busy. */
import { Session } from "./session.js";
import type { Bandwidth, Camera, Detection, ImageFile, Options, SessionOptions } from "./foveate.js";
/** @import { Bandwidth, Camera, Detection, ImageFile, Options, SessionOptions } from "./foveate.js" */
export declare class Client {
    #private;
    /**
     * @param {string | URL} url
     * @param {{ apiKey?: string, timeout?: number, retries?: number, signal?: AbortSignal }} [options]
     *   `timeout` is the seconds to wait for any answer. A busy server gets `retries` more tries.
     *   `signal` aborts the REST calls.
     */
    constructor(url: string | URL, { apiKey, timeout, retries, signal }?: {
        apiKey?: string;
        timeout?: number;
        retries?: number;
        signal?: AbortSignal;
    });
    /**
     * Read a share of an image's pixels, and get the picture rebuilt from them.
     * @param {ImageFile} image @param {Options} [options]
     * @returns {Promise<{ image: Blob, pixelsRead: number, warning: string | null }>}
     */
    reconstruct(image: ImageFile, { format, ...query }?: Options): Promise<{
        image: Blob;
        pixelsRead: number;
        warning: string | null;
    }>;
    /**
     * Read an overview and a few windows, and find or read targets with the server's detector.
     * @param {ImageFile} image @param {Options & { threshold?: number }} [options]
     * @returns {Promise<Detection>}
     */
    detect(image: ImageFile, options?: Options & {
        threshold?: number;
    }): Promise<Detection>;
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
    /**
     * Call any route: with a file as a POST, and without one as a GET.
     * @param {string} path @param {object} [query] @param {string} [accept] @param {ImageFile} [file]
     * @returns {Promise<{ body: Blob, headers: Headers }>}
     */
    request(path: string, query?: object, accept?: string, file?: ImageFile): Promise<{
        body: Blob;
        headers: Headers;
    }>;
}
