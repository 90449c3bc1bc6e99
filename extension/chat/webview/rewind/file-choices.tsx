import type { ReactNode } from "react";
import type { RestoredFile } from "../../../../shared/features/checkpoints/protocol";
import type { Result } from "../../../../shared/protocol/methods";
import { revealHidden } from "../../../../shared/state/wording";
import { fileNameOf, IconButton } from "../../../page/webview/controls";
import { t, translateMessage } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt } from "../store";

type Preview = Result<"checkpoint/preview">;

const EFFECTS: Record<RestoredFile["effect"], string> = {
  change: t("will be reverted"),
  delete: t("will be deleted"),
  create: t("will be recreated"),
};

interface Props {
  checkpointId: string;
  preview: Preview;
  ticked: Set<string>;
  onTick: (paths: string[], isOn: boolean) => void;
}

export function FileChoices({ checkpointId, preview, ticked, onTick }: Props): ReactNode {
  const { files, staged = [], unattributed = [] } = preview;
  const changed = files.flatMap(({ path, conflict }) => (conflict ? [] : path));
  const onlyStaged = staged.filter((path) => !files.some((file) => file.path === path));
  const all = [...changed, ...onlyStaged];
  const tickedCount = all.filter((path) => ticked.has(path)).length;
  const showDiff = (paths: string[]): void => attempt(host.run("showRestoreDiff", { checkpointId, paths }));

  function row(path: string, note: string, { isSkipped = false, hasDiff = false } = {}): ReactNode {
    const name = fileNameOf(path);
    return (
      <li key={path} className="row">
        <label className="tick" title={path}>
          <input
            type="checkbox"
            checked={ticked.has(path)}
            disabled={isSkipped}
            onChange={({ target }) => onTick([path], target.checked)}
          />
          <span>
            {revealHidden(name)}
            <small>{revealHidden([path.slice(0, -name.length - 1), note].filter(Boolean).join(" · "))}</small>
          </span>
        </label>
        {hasDiff && (
          <IconButton icon="diff" label={t("Show the change to {0}", name)} onClick={() => showDiff([path])} />
        )}
      </li>
    );
  }

  return (
    <>
      {all.length > 0 ? (
        <div className="row">
          <label className="tick">
            <input
              type="checkbox"
              checked={tickedCount === all.length}
              ref={(box) => {
                if (box) box.indeterminate = tickedCount > 0 && tickedCount < all.length;
              }}
              onChange={({ target }) => onTick(all, target.checked)}
            />
            <span>{t("Files ({0} of {1})", tickedCount, all.length)}</span>
          </label>
          {changed.length > 1 && (
            <IconButton icon="diff-multiple" label={t("Show all changes")} onClick={() => showDiff(changed)} />
          )}
        </div>
      ) : (
        <p className="muted">{t("No file would change.")}</p>
      )}
      <ul>
        {files.map(({ path, effect, coverage, conflict }) =>
          conflict
            ? row(path, t("Skipped because of a conflict: {0}", conflict), { isSkipped: true })
            : row(path, coverage === "observed" ? t("changed by a command, {0}", EFFECTS[effect]) : EFFECTS[effect], {
                hasDiff: true,
              }),
        )}
        {onlyStaged.map((path) => row(path, t("will be staged in git again")))}
        {unattributed.map(({ path, command }) => row(path, t("changed while “{0}” ran, perhaps by you", command)))}
      </ul>
    </>
  );
}

/** Says what a restore leaves as it is. */
export function Limits({ preview: { stillApplied = [], uncovered } }: { preview: Preview }): ReactNode {
  const notes = [
    ...stillApplied.map((path) =>
      t("{0} is restored only in the worktree. Your folder keeps it until you apply again.", path),
    ),
    ...uncovered.map(({ subject, reason }) => t("Not covered: {0}", translateMessage(`${subject}: ${reason}`))),
    t("Your own edits are kept. Commits, dependencies and build output stay as they are."),
  ];
  return notes.map((note, index) => <small key={index}>{revealHidden(note)}</small>);
}
