/** Where each sensor's readout takes its samples. */
export type Bytes = Uint8Array<ArrayBuffer>;
export type Rectangle = {
    x: number;
    y: number;
    width: number;
    height: number;
};
/**
 * The part of the scene that each sample is the mean of, in the order of the samples, for the
 * superpixel, sparse, windows and binned sensors. One past the scene's edge sees that edge repeated.
 * @param {Bytes} readout @returns {Promise<Rectangle[]>}
 */
export declare function rectangles(readout: Bytes): Promise<Rectangle[]>;
/** @param {Bytes} bytes */
export declare function viewOf(bytes: Bytes): DataView<ArrayBuffer>;
