import { imageSize } from "image-size";
import type { Image } from "../../../shared/protocol/model";
import type { ImageJob, ScaledImage } from "../../platform/media/image-thread";
import { DecodingLimit, runInThread } from "../../platform/media/thread";
import type { Blobs } from "../../platform/store/side-tables";
import { imageTypeOf } from "./documents";
import { ToolError } from "./tool";

/** Anthropic refuses a longer side once a request has more than 20 images, and an image stays in every later request. */
const MAX_PIXELS = 2000;
/** A provider takes 5 MB for one image, but as little as 20 MB for a whole request. */
const MAX_BYTES = 1024 * 1024;
/** A file of a few kilobytes can claim a size that no memory holds. */
const MAX_MEGAPIXELS = 250;

/** One image that a provider refuses would fail every later request, so each is made to fit before it is stored. */
export async function storeImage(
  blobs: Blobs,
  name: string,
  bytes: Uint8Array,
  signal?: AbortSignal,
): Promise<{ text: string; image: Image }> {
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) throw new ToolError(`${name} is not a PNG, JPEG, GIF or WebP image.`);
  const { width, height, orientation = 1 } = sizeOf(bytes);
  if (!width || !height) throw new ToolError(`${name} is a damaged image.`);
  if (width * height > MAX_MEGAPIXELS * 1e6)
    throw new ToolError(`${name} is ${width}x${height}, over the limit of ${MAX_MEGAPIXELS} megapixels.`);

  // Models ignore a photo's EXIF rotation, and some providers refuse a GIF that is animated, or any GIF.
  const fits =
    bytes.length <= MAX_BYTES && Math.max(width, height) <= MAX_PIXELS && orientation <= 1 && mediaType !== "image/gif";
  const sent = fits ? { bytes, mediaType, width, height } : await scale(name, bytes, mediaType, signal);
  const isScaled = sent.width * sent.height < width * height;
  // The orientations from 5 on turn an image on its side.
  const original = orientation >= 5 ? `${height}x${width}` : `${width}x${height}`;
  return {
    text: `(An image, ${sent.width}x${sent.height}${isScaled ? `, scaled down from ${original}` : ""}.)`,
    image: { blobId: await blobs.put(sent.bytes), mediaType: sent.mediaType, bytes: sent.bytes.length },
  };
}

function sizeOf(bytes: Uint8Array): { width?: number; height?: number; orientation?: number } {
  try {
    return imageSize(bytes);
  } catch {
    return {};
  }
}

function scale(name: string, bytes: Uint8Array, mediaType: string, signal?: AbortSignal): Promise<ScaledImage> {
  const job: ImageJob = { bytes, mediaType, maxPixels: MAX_PIXELS, maxBytes: MAX_BYTES };
  return runInThread<ScaledImage>("image-thread", job, signal).catch((error: unknown) => {
    throw new ToolError(
      error instanceof DecodingLimit ? `${name} cannot be scaled: ${error.message}.` : `${name} is a damaged image.`,
    );
  });
}
