import { useEffect, useState, type ReactNode } from "react";
import type { Image } from "../../../../shared/protocol/model";
import { host } from "../host";
import { attempt } from "../store";

export function StoredImage({ image: { blobId, mediaType }, label }: { image: Image; label: string }): ReactNode {
  const [base64, setBase64] = useState<string>();
  useEffect(() => attempt(host.request("blob/read", { blobId }).then((blob) => setBase64(blob.base64))), [blobId]);
  return base64 && <img className="picture" alt={label} src={`data:${mediaType};base64,${base64}`} />;
}
