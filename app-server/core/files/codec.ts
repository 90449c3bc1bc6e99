import { TillerError } from "../../../shared/protocol/errors";

/** Converts between a file's bytes and UTF-8. */
export interface Codec {
  decode(bytes: Uint8Array): Uint8Array;
  encode(bytes: Uint8Array): Uint8Array;
}

/** The mark of UTF-32 LE begins with that of UTF-16 LE, so it comes first. UTF-8 needs no codec. */
const MARKS: [encoding: string, mark: number[]][] = [
  ["utf-32le", [0xff, 0xfe, 0, 0]],
  ["utf-32be", [0, 0, 0xfe, 0xff]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
  ["utf-8", [0xef, 0xbb, 0xbf]],
];

/** The encoding that a byte order mark names. */
export function markedEncodingOf(bytes: Uint8Array): string | undefined {
  return MARKS.find(([, mark]) => mark.every((byte, index) => bytes[index] === byte))?.[0];
}

/** The codec throws for text that would not survive a round trip, because iconv-lite would silently write `?`. */
export async function codecOf(encoding: string | undefined, path: string): Promise<Codec> {
  if (!encoding || encoding === "utf-8") return { decode: (bytes) => bytes, encode: (bytes) => bytes };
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
      const source = markedEncodingOf(bytes) ? "its byte order mark names" : "is set for it";
      throw refusal(`${path} is not valid ${encoding}, the encoding that ${source}. Nothing was changed.`);
    },
    encode(bytes) {
      const text = Buffer.from(bytes).toString();
      if (decode(encode(text)) === text) return encode(text);
      throw refusal(`${path} is ${encoding}, which cannot hold some of the new text. Nothing was changed.`);
    },
  };
}
