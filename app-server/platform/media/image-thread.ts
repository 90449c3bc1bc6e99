// The entry point of the thread that scales one image. See thread.ts.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";
import {
  AlphaAction,
  ColorSpace,
  ImageMagick,
  initializeImageMagick,
  MagickColors,
  MagickFormat,
  MagickReadSettings,
  type IMagickImage,
} from "@imagemagick/magick-wasm";

export interface ImageJob {
  bytes: Uint8Array;
  mediaType: string;
  /** For the longer side. */
  maxPixels: number;
  maxBytes: number;
}

export interface ScaledImage {
  bytes: Uint8Array;
  mediaType: string;
  width: number;
  height: number;
}

const FORMATS: Record<string, MagickFormat> = {
  "image/png": MagickFormat.Png,
  "image/jpeg": MagickFormat.Jpeg,
  "image/gif": MagickFormat.Gif,
  "image/webp": MagickFormat.WebP,
};
const JPEG_QUALITY = 85;
const SHRINK_FACTOR = 0.75;

async function scale(job: ImageJob): Promise<ScaledImage> {
  await initializeImageMagick(readFileSync(join(__dirname, "magick.wasm")));
  const settings = new MagickReadSettings({ format: FORMATS[job.mediaType], frameIndex: 0, frameCount: 1 });
  return ImageMagick.read(job.bytes, settings, (image) => {
    shrink(image, job.maxPixels);
    image.autoOrient();
    if (image.colorSpace === ColorSpace.CMYK) image.colorSpace = ColorSpace.sRGB;
    image.strip();
    // PNG keeps the text of a screenshot sharp.
    const exact = job.mediaType === "image/jpeg" ? undefined : encode(image, "image/png");
    if (exact && exact.bytes.length <= job.maxBytes) return exact;

    image.backgroundColor = MagickColors.White;
    image.alpha(AlphaAction.Remove);
    image.quality = JPEG_QUALITY;
    for (;;) {
      const encoded = encode(image, "image/jpeg");
      if (encoded.bytes.length <= job.maxBytes) return encoded;
      shrink(image, Math.max(image.width, image.height) * SHRINK_FACTOR);
    }
  });
}

/** For a very large image, `thumbnail` is several times faster than `resize`. */
function shrink(image: IMagickImage, maxPixels: number): void {
  const side = Math.floor(maxPixels);
  if (Math.max(image.width, image.height) > side) image.thumbnail(side, side);
}

function encode(image: IMagickImage, mediaType: string): ScaledImage {
  const bytes = image.write(FORMATS[mediaType] ?? MagickFormat.Png, (written) => written.slice());
  return { bytes, mediaType, width: image.width, height: image.height };
}

void scale(workerData as ImageJob).then((scaled) => parentPort?.postMessage(scaled));
