import { TillerError } from "../../../shared/protocol/errors";

/** Converts between a file's bytes and UTF-8. */
export interface Codec {
  decode(bytes: Uint8Array): Uint8Array;
  encode(bytes: Uint8Array): Uint8Array;
}

/** The codec throws for text that would not survive a round trip, because iconv-lite would silently write `?`. */
export async function codecOf(encoding: string | undefined, path: string): Promise<Codec> {
  if (!encoding) return { decode: (bytes) => bytes, encode: (bytes) => bytes };
  const { default: iconv } = await import("iconv-lite");
  const refusal = (message: string): TillerError => new TillerError("conflict", message, [{ path, reason: message }]);
  if (!iconv.encodingExists(encoding))
    throw refusal(`The encoding "${String(encoding)}" that is set for ${path} is unknown.`);
  const decode = (bytes: Uint8Array): string => iconv.decode(Buffer.from(bytes), encoding, { stripBOM: false });
  const encode = (text: string): Buffer => iconv.encode(text, encoding, { addBOM: false });
  return {
    decode(bytes) {
      const text = decode(bytes);
      if (encode(text).equals(bytes)) return Buffer.from(text);
      throw refusal(`${path} is not valid ${encoding}, the encoding that is set for it. Nothing was changed.`);
    },
    encode(bytes) {
      const text = Buffer.from(bytes).toString();
      if (decode(encode(text)) === text) return encode(text);
      throw refusal(`${path} is ${encoding}, which cannot hold some of the new text. Nothing was changed.`);
    },
  };
}
