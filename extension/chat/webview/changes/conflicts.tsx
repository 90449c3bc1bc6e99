// The files that have kept an apply from being made, with both sides and the ways to settle each.

import type { ReactNode } from "react";
import type { ConflictingFile } from "../../../../shared/features/review/protocol";
import { revealHidden } from "../../../../shared/state/wording";
import { Icon, IconButton } from "../../../page/webview/controls";
import { t, tCount, translateMessage } from "../../../page/webview/l10n";
import type { ChangesPanel } from "../../messages";
import { run } from "./run";

export function Conflicts({ panel }: { panel: ChangesPanel }): ReactNode {
  const { conflicts } = panel;
  const title = tCount(conflicts.length, "{0} file conflicts with yours", "{0} files conflict with yours");
  return (
    <section className="changes conflicts" aria-label={title}>
      <header>
        <Icon name="warning" />
        <span className="title" role="alert">
          {t("Not applied: {0}", title)}
        </span>
        <IconButton icon="close" label={t("Cancel")} onClick={() => run(panel, "dismissReviewNote")} />
      </header>
      <div className="scrolling">
        {conflicts.map((file) => (
          <Conflict key={file.path} panel={panel} file={file} />
        ))}
      </div>
      <div className="buttons">
        <button className="primary" onClick={() => run(panel, "askToUpdate")}>
          {t("Ask Tiller to Resolve")}
        </button>
      </div>
    </section>
  );
}

function Conflict({ panel, file }: { panel: ChangesPanel; file: ConflictingFile }): ReactNode {
  const { path, reason, version, canMerge, regions } = file;
  const take = (side: "user" | "agent"): void => run(panel, "resolveConflict", { path, version, take: side });
  return (
    <div className="conflict" role="group" aria-label={revealHidden(path)}>
      <p>
        <strong>{revealHidden(path)}</strong> <small>{revealHidden(translateMessage(reason))}</small>
      </p>
      {regions.map(({ line, user, agent }) => (
        <div key={line} className="sides">
          <Side name={t("Mine, line {0}", line)} owner="user" lines={user} />
          <Side name={t("Tiller's")} owner="agent" lines={agent} />
        </div>
      ))}
      <div className="buttons">
        {version ? (
          <>
            <button
              title={t("Your lines stay where the two conflict, and Tiller's other changes are applied.")}
              onClick={() => take("user")}
            >
              {t("Keep Mine")}
            </button>
            <button
              title={t("Tiller's lines replace yours where the two conflict. Undo brings yours back.")}
              onClick={() => take("agent")}
            >
              {t("Take Tiller's")}
            </button>
          </>
        ) : (
          <button
            onClick={() => run(panel, "discardFile", { file: panel.files.find((one) => one.path === path) ?? file })}
          >
            {t("Discard File")}
          </button>
        )}
        {canMerge && <button onClick={() => run(panel, "mergeConflict", { path })}>{t("Merge Editor")}</button>}
      </div>
    </div>
  );
}

function Side({ name, owner, lines }: { name: string; owner: string; lines: string[] }): ReactNode {
  return (
    <div className={owner}>
      <small>{name}</small>
      {lines.length ? <pre>{revealHidden(lines.join("\n"))}</pre> : <p className="muted">{t("(removed)")}</p>}
    </div>
  );
}
