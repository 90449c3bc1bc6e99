// Files that the user pastes or drops. They may come from another machine than the server's, so their content is sent.

import { useEffect, useState } from "react";
import { MAX_MESSAGE_CHARACTERS } from "../../../../shared/protocol/spec";
import type { Attachment } from "../../../../shared/protocol/turn-methods";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt } from "../store";
import { attach } from "./message-draft";

/** The editor's own list has every dragged resource, while the standard one may have only the first. */
const EDITOR_URIS = "application/vnd.code.uri-list";
const URIS = "text/uri-list";

/** Providers scale anything larger down themselves, and a smaller image is quicker to send. */
const MAX_PIXELS = 1568;

/** Each file is attached by itself, so that one that cannot be read does not cost the others. */
export async function attachFiles(files: File[]): Promise<void> {
  for (const file of files) {
    const attaching = attach(readFile(file).then((attachment) => [attachment]));
    attempt(attaching);
    await Promise.allSettled([attaching]);
  }
}

/** Attaches what is dropped anywhere on the chat. Returns whether something is being dragged over it. */
export function useDropping(): boolean {
  const [isDropping, setDropping] = useState(false);
  useEffect(() => {
    const listening = new AbortController();
    function onDrag(event: DragEvent): void {
      const { dataTransfer: data, type } = event;
      if (!data?.types.some((name) => ["Files", EDITOR_URIS, URIS].includes(name))) return;
      setDropping(type === "dragleave" ? Boolean(event.relatedTarget) : type !== "drop");
      const uris = urisIn(data);
      // A link from a browser is dropped as text.
      if (type === "drop" && !uris.length && !data.files.length) return;
      // Otherwise the editor takes the drop, and opens the file.
      event.preventDefault();
      event.stopPropagation();
      if (type !== "drop") return;
      const isFromSystem = data.files.length > 0 && !data.types.includes(EDITOR_URIS);
      attempt(isFromSystem ? attachFiles([...data.files]) : attach(host.attachDropped(uris)));
    }
    for (const type of ["dragenter", "dragover", "dragleave", "drop"] as const)
      document.addEventListener(type, onDrag, { signal: listening.signal });
    return () => listening.abort();
  }, []);
  return isDropping;
}

function urisIn(data: DataTransfer): string[] {
  const lines = (data.getData(EDITOR_URIS) || data.getData(URIS)).split(/\r?\n/);
  return lines.filter((line) => /^(?!https?:|data:|blob:)[\w+.-]+:/.test(line));
}

async function readFile(file: File): Promise<Attachment> {
  if (file.type.startsWith("image/") && file.type !== "image/svg+xml") {
    const address = await readImage(file);
    // A browser gives every image from the clipboard this name.
    const path = file.name === "image.png" ? "Pasted image" : file.name;
    return { path, image: address.slice(address.indexOf(",") + 1) };
  }
  // Reading a folder fails.
  const text = file.size <= MAX_MESSAGE_CHARACTERS ? await file.text().catch(() => undefined) : undefined;
  if (text !== undefined && !/[\0\ufffd]/.test(text)) return { path: file.name, text };
  throw new Error(
    t("{0} is neither an image nor a text of up to 1 MB. Attach it with @ or the attach button.", file.name),
  );
}

/** Returns a data URL, in a size and a format that every provider accepts. */
async function readImage(file: File): Promise<string> {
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
