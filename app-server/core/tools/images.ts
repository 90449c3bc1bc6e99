import { imageSize } from "image-size";
import type { Image } from "../../../shared/protocol/model";
import type { Blobs } from "../../platform/store/side-tables";
import { imageTypeOf } from "./documents";
import { ToolError } from "./tool";

/** The strictest limits among the providers: 5 MB in base64, and 8,000 pixels. */
const MAX_BYTES = 3.5 * 1024 * 1024;
const MAX_PIXELS = 8000;

/** One image that a provider refuses would fail every later request, so none is stored unchecked. */
export async function storeImage(
  blobs: Blobs,
  name: string,
  bytes: Uint8Array,
): Promise<{ text: string; image: Image }> {
  const mediaType = imageTypeOf(bytes);
  if (!mediaType) throw new ToolError(`${name} is not a PNG, JPEG, GIF or WebP image.`);
  const { width, height } = sizeOf(bytes);
  if (!width || !height) throw new ToolError(`${name} is a damaged image.`);
  if (bytes.length > MAX_BYTES || Math.max(width, height) > MAX_PIXELS) {
    throw new ToolError(
      `${name} is too large for a model (${width}x${height}, ${bytes.length} bytes). Scale it to under ${MAX_PIXELS} pixels and 3.5 MiB.`,
    );
  }
  return { text: `(An image, ${width}x${height}.)`, image: { blobId: await blobs.put(bytes), mediaType } };
}

function sizeOf(bytes: Uint8Array): { width?: number; height?: number } {
  try {
    return imageSize(bytes);
  } catch {
    return {};
  }
}
