import { t } from "../../../page/webview/l10n";

/** Providers scale anything larger down themselves, and a smaller image is quicker to send. */
const MAX_PIXELS = 1568;

/** Returns a pasted image as a data URL, in a size and a format that every provider accepts. */
export async function readPastedImage(file: File): Promise<string> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(t("{0} cannot be read as an image.", file.name));
  });
  const scale = Math.min(1, MAX_PIXELS / Math.max(bitmap.width, bitmap.height));
  const width = Math.ceil(bitmap.width * scale);
  const height = Math.ceil(bitmap.height * scale);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0, width, height);
  const exact = canvas.toDataURL("image/png");
  return exact.length < 1_000_000 ? exact : canvas.toDataURL("image/jpeg", 0.9);
}
