import { useEffect, useState, type ReactNode } from "react";
import { fileNameOf } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { host } from "../host";
import { attempt } from "../store";
import type { Filter } from "./use-sessions";

type Choice = [label: string, filter: Filter];

/** Each choice sets one field of the filter. An undefined value resets that field to its default. */
const STATES: Choice[] = [
  [t("Any state"), { statuses: undefined }],
  [t("Working"), { statuses: ["running"] }],
  [t("Needs you"), { statuses: ["waiting"] }],
  [t("Failed or interrupted"), { statuses: ["failed", "interrupted"] }],
  [t("Idle"), { statuses: ["idle"] }],
];
const ARCHIVE: Choice[] = [
  [t("Not archived"), { archived: undefined }],
  [t("Archived"), { archived: true }],
  [t("Archived or not"), { archived: "any" }],
];
const KINDS: Choice[] = [
  [t("Chats and tasks"), { kinds: undefined }],
  [t("Chats"), { kinds: ["chat"] }],
  [t("Workers"), { kinds: ["worker"] }],
  [t("Inline edits"), { kinds: ["inlineEdit"] }],
  [t("Assistants"), { kinds: ["assistant"] }],
  [t("Project managers"), { kinds: ["manager"] }],
  [t("Agent sub-sessions"), { kinds: ["subagent"] }],
];

interface Props {
  filter: Filter;
  /** The window's folder. */
  folder: string | undefined;
  onChange: (filter: Filter) => void;
}

export function Filters({ filter, folder, onChange }: Props): ReactNode {
  const [paths, setPaths] = useState<string[]>([]);
  useEffect(() => {
    attempt(host.request("project/list", {}).then(({ items }) => setPaths(items.map(({ path }) => path))));
  }, []);
  const projects: Choice[] = [
    ...[...new Set([folder ?? [], paths].flat())].map((cwd): Choice => [fileNameOf(cwd), { cwd }]),
    [t("All projects"), { cwd: undefined }],
  ];
  const menus = { [t("Project")]: projects, [t("State")]: STATES, [t("Kind")]: KINDS, [t("Archive")]: ARCHIVE };
  const isChosen = ([, choice]: Choice): boolean => JSON.stringify({ ...filter, ...choice }) === JSON.stringify(filter);
  return (
    <div className="history-filters">
      {Object.entries(menus).map(([name, choices]) => (
        <select
          key={name}
          aria-label={name}
          value={choices.findIndex(isChosen)}
          onChange={({ target }) => onChange({ ...filter, ...choices[Number(target.value)]?.[1] })}
        >
          {choices.map(([label, { cwd }], index) => (
            <option key={index} value={index} title={cwd}>
              {label}
            </option>
          ))}
        </select>
      ))}
    </div>
  );
}
