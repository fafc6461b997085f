/** Where each sensor's readout takes its samples. */

/**
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 * @typedef {{ x: number, y: number, width: number, height: number }} Rectangle
 */

const CELL = 8;
const WINDOW_BYTES = 10;
const MULTIPLIERS = [0x9e3779b1, 0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f];

/**
 * The part of the scene that each sample is the mean of, in the order of the samples, for the
 * superpixel, sparse, windows and binned sensors. One past the scene's edge sees that edge repeated.
 * @param {Bytes} readout @returns {Promise<Rectangle[]>}
 */
export async function rectangles(readout) {
  const view = viewOf(readout);
  const [height, width] = [view.getUint16(1, true), view.getUint16(3, true)];
  const sensor = new TextDecoder().decode(readout.subarray(6, 6 + readout[5]));
  const settings = readout[0] > 1 ? 5 : 0; // version 2 gives the exposure and the colours
  const geometry = readout.subarray(6 + readout[5] + settings);
  if (sensor === "superpixel") return superpixels(geometry, width);
  if (sensor === "sparse") return sparse(viewOf(geometry), height, width);
  if (sensor === "windows") return windows(viewOf(geometry));
  if (sensor !== "binned") throw new RangeError(`the ${sensor} sensor does not read rectangles`);
  const [rows, columns] = [0, 2].map((at) => viewOf(geometry).getUint16(at, true));
  return evenBins({ x: 0, y: 0, width, height }, rows, columns);
}

/** @param {Rectangle} area @param {number} rows @param {number} columns */
function evenBins({ x, y, width, height }, rows, columns) {
  const bin = { width: width / columns, height: height / rows };
  return Array.from({ length: rows * columns }, (_, n) => ({
    x: x + (n % columns) * bin.width,
    y: y + Math.floor(n / columns) * bin.height,
    ...bin,
  }));
}

/** Bins are a little smaller where their side does not divide the window. @param {DataView} geometry */
function windows(geometry) {
  return Array.from({ length: geometry.byteLength / WINDOW_BYTES }, (_, n) => {
    const [x, y, width, height, side] = [0, 2, 4, 6, 8].map((at) =>
      geometry.getUint16(n * WINDOW_BYTES + at, true),
    );
    return evenBins({ x, y, width, height }, Math.ceil(height / side), Math.ceil(width / side));
  }).flat();
}

/** @param {Bytes} geometry @param {number} sceneWidth */
async function superpixels(geometry, sceneWidth) {
  const [block, count] = geometry;
  let at = 2;
  const patterns = Array.from({ length: count }, () =>
    Array.from({ length: geometry[at++] }, () => geometry.subarray(at, (at += 4))),
  );
  const inflated = new Blob([geometry.subarray(at)])
    .stream()
    .pipeThrough(new DecompressionStream("deflate"));
  const choice = new Uint8Array(await new Response(inflated).arrayBuffer());
  const columns = (Math.ceil(sceneWidth / CELL) * CELL) / block;
  /** @type {Rectangle[]} */
  const found = [];
  patterns.forEach((pattern, n) => {
    for (let b = -1; (b = choice.indexOf(n + 1, b + 1)) >= 0;) {
      const [x, y] = [(b % columns) * block, Math.floor(b / columns) * block];
      for (const [top, left, height, width] of pattern) {
        found.push({ x: x + left, y: y + top, width, height });
      }
    }
  });
  return found;
}

/**
 * The fovea's pixels, and then the first of a keyed shuffle that lie outside it, both in row order.
 * @param {DataView} geometry @param {number} height @param {number} width
 */
function sparse(geometry, height, width) {
  const [top, left, rows, columns] = [0, 2, 4, 6].map((at) => geometry.getUint16(at, true));
  const periphery = new Uint32Array(geometry.getUint32(8, true));
  const bits = 32 - Math.clz32(height * width - 1);
  let key = geometry.getUint32(12, true);
  const offsets = MULTIPLIERS.map((by) => (key = (Math.imul(key, by) + by) >>> 0) >>> (32 - bits));
  /** @param {number} x @param {number} y */
  const pixel = (x, y) => ({ x, y, width: 1, height: 1 });
  for (let turn = 0, found = 0; found < periphery.length && turn < 2 ** bits; turn++) {
    let place = turn;
    MULTIPLIERS.forEach((by, round) => {
      place = Math.imul(place + offsets[round], by) & (2 ** bits - 1);
      place = (place ^ (place >>> ((bits >> 1) + 1))) >>> 0;
    });
    const [x, y] = [place % width, Math.floor(place / width)];
    const inside = y >= top && y < top + rows && x >= left && x < left + columns;
    if (y < height && !inside) periphery[found++] = place;
  }
  const fovea = Array.from({ length: rows * columns }, (_, n) =>
    pixel(left + (n % columns), top + Math.floor(n / columns)),
  );
  return fovea.concat(
    Array.from(periphery.sort(), (at) => pixel(at % width, Math.floor(at / width))),
  );
}

/** @param {Bytes} bytes */
export function viewOf(bytes) {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
