// The changed files. The list is one row's worth of tab stops, and the arrow keys move between its rows.

import { Fragment, useLayoutEffect, useRef, useState, type KeyboardEvent, type ReactNode } from "react";
import { describeFile, describeStatus } from "../../../../shared/features/review/wording";
import type { UnattributedFile } from "../../../../shared/protocol/file-changes";
import { revealHidden } from "../../../../shared/state/wording";
import { fileNameOf, IconButton, LineCounts } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import type { ChangesPanel, ListedFile } from "../../messages";
import { host } from "../host";
import { attempt } from "../store";
import { run } from "./run";

const STATUS_LETTERS = { added: "A", modified: "M", deleted: "D", renamed: "R" };

interface RowProps {
  panel: ChangesPanel;
  tabIndex: number;
}

export function FileList({ panel }: { panel: ChangesPanel }): ReactNode {
  const { files, unattributed = [] } = panel;
  const list = useRef<HTMLUListElement>(null);
  const hadFocus = useRef(false);
  const [chosen, setChosen] = useState(0);
  const groups = [...new Set(unattributed.map(({ command }) => command))].map((command) => ({
    command,
    children: unattributed.filter((file) => file.command === command),
  }));
  const count = files.length + groups.length + unattributed.length;
  const current = Math.min(chosen, count - 1);

  function focusRow(index: number): void {
    const row = list.current?.children[Math.max(0, Math.min(index, count - 1))];
    row?.querySelector<HTMLElement>("button")?.focus();
  }

  // A file that is decided leaves the list, and the one that takes its place gets the focus.
  useLayoutEffect(() => {
    if (hadFocus.current && document.hasFocus() && document.activeElement === document.body) focusRow(current);
  });

  function onKeyDown(event: KeyboardEvent): void {
    const moves: Record<string, number> = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -8,
      PageDown: 8,
      Home: -count,
      End: count,
    };
    const move = moves[event.key];
    if (!move) return;
    event.preventDefault();
    focusRow(current + move);
  }

  let index = 0;
  const next = (): RowProps => ({ panel, tabIndex: index++ === current ? 0 : -1 });
  return (
    <ul
      ref={list}
      className="files"
      aria-label={t("Changed files")}
      onKeyDown={onKeyDown}
      onFocus={({ currentTarget, target }) => {
        hadFocus.current = true;
        setChosen([...currentTarget.children].findIndex((row) => row.contains(target)));
      }}
      onBlur={({ relatedTarget }) => (hadFocus.current = !relatedTarget)}
    >
      {files.map((file) => (
        <FileRow key={file.path} file={file} {...next()} />
      ))}
      {groups.map(({ command, children }) => (
        <Fragment key={command}>
          <CommandRow command={command} files={children} {...next()} />
          {children.map((file) => (
            <UnattributedRow key={file.path} file={file} {...next()} />
          ))}
        </Fragment>
      ))}
    </ul>
  );
}

function FileRow({ panel, file, tabIndex }: RowProps & { file: ListedFile }): ReactNode {
  const { sessionId, isInPlace, isSince } = panel;
  const { path, after, viewed = false } = file;
  const name = revealHidden(path);
  // The tick shows at once, and the server's answer replaces it.
  const [ticked, setTicked] = useState<{ of: ListedFile; viewed: boolean }>();
  function mark(isViewed: boolean): void {
    setTicked({ of: file, viewed: isViewed });
    attempt(host.request("diff/markViewed", { sessionId, path, after, viewed: isViewed }));
  }
  return (
    <li>
      <input
        type="checkbox"
        tabIndex={tabIndex}
        title={t("Viewed")}
        aria-label={t("Viewed {0}", name)}
        checked={ticked?.of === file ? ticked.viewed : viewed}
        onChange={({ target }) => mark(target.checked)}
      />
      <FileButton
        file={file}
        description={describeFile(file)}
        tabIndex={tabIndex}
        onClick={() => run(panel, "reviewFile", { path })}
      >
        <FileSize file={file} />
      </FileButton>
      {!isSince && (
        <span className="file-actions">
          <IconButton
            icon="check"
            tabIndex={tabIndex}
            label={isInPlace ? t("Keep {0}", name) : t("Apply {0}", name)}
            onClick={() => run(panel, "applyFile", { file })}
          />
          <IconButton
            icon="discard"
            tabIndex={tabIndex}
            label={isInPlace ? t("Undo {0}", name) : t("Discard {0}", name)}
            onClick={() => run(panel, "discardFile", { file })}
          />
        </span>
      )}
    </li>
  );
}

function CommandRow({ command, files, ...row }: RowProps & { command: string; files: UnattributedFile[] }): ReactNode {
  const heading = t("Changed while “{0}” ran", revealHidden(command));
  const explanation = t("You may have made this change yourself, so Undo and Rewind leave it alone.");
  return (
    <li className="of-command" title={`${heading}\n${explanation}`}>
      <span>
        <span className="heading">{heading}</span>
        <small>{explanation}</small>
      </span>
      <Claims files={files} {...row} />
    </li>
  );
}

function UnattributedRow({ file, ...row }: RowProps & { file: UnattributedFile }): ReactNode {
  const open = (): void => run(row.panel, "reviewUnattributed", { file });
  return (
    <li>
      <FileButton file={file} description={describeStatus(file.status)} tabIndex={row.tabIndex} onClick={open} />
      <Claims files={[file]} {...row} />
    </li>
  );
}

function Claims({ panel: { sessionId }, files, tabIndex }: RowProps & { files: UnattributedFile[] }): ReactNode {
  const paths = files.map(({ path }) => path);
  const claim = (owner: "agent" | "user"): void => attempt(host.request("diff/claim", { sessionId, paths, owner }));
  return (
    <span className="file-actions">
      <IconButton icon="add" tabIndex={tabIndex} label={t("Count as Tiller's change")} onClick={() => claim("agent")} />
      <IconButton icon="account" tabIndex={tabIndex} label={t("Count as my change")} onClick={() => claim("user")} />
    </span>
  );
}

interface FileButtonProps {
  file: Pick<ListedFile, "path" | "status">;
  description: string;
  tabIndex: number;
  onClick: () => void;
  children?: ReactNode;
}

export function FileButton({ file: { path, status }, description, children, ...more }: FileButtonProps): ReactNode {
  const name = fileNameOf(path);
  return (
    <button type="button" className="file" title={revealHidden(`${path}, ${description}`)} {...more}>
      <span className={`file-status ${status}`} aria-hidden>
        {STATUS_LETTERS[status]}
      </span>
      <span className="clipped">
        {revealHidden(name)} <small>{revealHidden(path.slice(0, -name.length - 1))}</small>
      </span>
      <span aria-hidden>{children}</span>
      <span className="visually-hidden">{revealHidden(description)}</span>
    </button>
  );
}

export function FileSize({ file }: { file: ListedFile }): ReactNode {
  if (file.binary) return <small>{t("binary")}</small>;
  return file.added + file.removed > 0 && <LineCounts {...file} />;
}
