/** Where scenes come from: an image file, or the webcam. */

/**
 * @typedef {{ canvas: OffscreenCanvas, file: Blob }} Scene
 * @typedef {{ live: boolean, capture(): Promise<Scene>, release(): void }} Source
 */

/** The longer side of a scene: small enough for one sample to be seen. */
const SIDE = 384;

/** @param {Blob} file @returns {Promise<Source>} */
export async function still(file) {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(
      `${file instanceof File ? file.name : "That"} is no image that this browser can read.`,
    );
  });
  const scene = await sceneOf(image, image.width, image.height, false);
  image.close();
  return { live: false, capture: async () => scene, release() {} };
}

/** @returns {Promise<Source>} */
export async function webcam() {
  if (!navigator.mediaDevices) throw new Error("A webcam needs a page on HTTPS or localhost.");
  const stream = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(`The webcam did not start: ${error.message}`);
  });
  const video = Object.assign(document.createElement("video"), {
    srcObject: stream,
    muted: true,
    playsInline: true,
  });
  await video.play();
  const { videoWidth, videoHeight } = video;
  return {
    live: true,
    async capture() {
      await new Promise(requestAnimationFrame); // a hidden tab then sends nothing
      return sceneOf(video, videoWidth, videoHeight, true);
    },
    release: () => stream.getTracks().forEach((track) => track.stop()),
  };
}

/**
 * @param {CanvasImageSource} image @param {number} width @param {number} height
 * @param {boolean} mirrored @returns {Promise<Scene>}
 */
async function sceneOf(image, width, height, mirrored) {
  const scale = Math.min(SIDE / Math.max(width, height), 1);
  const canvas = new OffscreenCanvas(
    Math.round(width * scale) || 1,
    Math.round(height * scale) || 1,
  );
  const pen = penOf(canvas);
  pen.fillStyle = "white";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  if (mirrored) pen.setTransform(-1, 0, 0, 1, canvas.width, 0);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, 0, 0, canvas.width, canvas.height);
  return { canvas, file: await canvas.convertToBlob() };
}

/** @param {HTMLCanvasElement | OffscreenCanvas} canvas */
export function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (
    canvas.getContext("2d", { willReadFrequently: true })
  );
}
