import { memo, type ReactNode } from "react";
import type { Attachment } from "../../../../shared/protocol/turn-methods";
import { describeRange } from "../../../../shared/state/wording";
import { fileNameOf, Icon, IconButton } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { useDraft } from "../drafts";
import { recoverFocus } from "../store";
import { ATTACHMENTS } from "./message-draft";

/** The last part of a path. A folder keeps its slash. */
export function nameOfPath(path: string): string {
  return path.endsWith("/") ? `${fileNameOf(path.slice(0, -1))}/` : fileNameOf(path);
}

export function iconOfPath(path: string, hasLines: boolean): string {
  if (hasLines) return "list-selection";
  return path.endsWith("/") ? "folder" : "file";
}

/** What is attached to the next message. Memoised, so that a keystroke does not render an image again. */
export const Chips = memo(function Chips(): ReactNode {
  const [attachments = [], setAttachments] = useDraft<Attachment[]>(ATTACHMENTS);
  return attachments.map((attachment, index) => {
    const { path, selection, image } = attachment;
    const name = nameOfPath(path) + (selection ? `:${describeRange(selection)}` : "");
    return (
      <span key={index} className="chip" title={path}>
        {image ? (
          <img src={`data:image/png;base64,${image}`} alt={name} />
        ) : (
          <>
            <Icon name={iconOfPath(path, Boolean(selection))} />
            <span className="clipped">{name}</span>
          </>
        )}
        <IconButton
          icon="close"
          label={image ? t("Leave the image out") : t("Leave {0} out", name)}
          onClick={() => {
            setAttachments(attachments.filter((other) => other !== attachment));
            requestAnimationFrame(recoverFocus);
          }}
        />
      </span>
    );
  });
});
