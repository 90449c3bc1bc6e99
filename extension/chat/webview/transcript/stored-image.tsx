import { useEffect, useState, type ReactNode } from "react";
import type { Image } from "../../../../shared/protocol/model";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt } from "../store";

export function StoredImage({ image, label }: { image: Image; label: string }): ReactNode {
  const { blobId, mediaType } = image;
  const [base64, setBase64] = useState<string>();
  useEffect(() => attempt(host.request("blob/read", { blobId }).then((blob) => setBase64(blob.base64))), [blobId]);
  if (!base64) return null;
  return (
    <button className="picture" title={t("Show at full size")} onClick={() => attempt(host.openImage(image, label))}>
      <img alt={label} src={`data:${mediaType};base64,${base64}`} />
    </button>
  );
}
