import type { ReactNode } from "react";
import type { ProviderInfo } from "../../../../shared/features/setup/protocol";
import { t } from "../../../page/webview/l10n";
import { useChat } from "../store";

/** The built-in providers, and then the user's own. */
export function useProviders(): ProviderInfo[] {
  const models = useChat(({ models }) => models);
  const presets = models?.presets.filter(({ api, models }) => api !== "editor" || models.length) ?? [];
  return [...presets, ...(models?.providers.filter(({ isBuiltIn }) => !isBuiltIn) ?? [])];
}

interface Props {
  providers: ProviderInfo[];
  value: string;
  onSelect: (name: string) => void;
}

export function ProviderSelect({ providers, value, onSelect }: Props): ReactNode {
  const groups: [label: string, members: ProviderInfo[]][] = [
    [t("Added by you"), providers.filter(({ isBuiltIn }) => !isBuiltIn)],
    [t("Services"), providers.filter(({ isBuiltIn, isLocal }) => isBuiltIn && !isLocal)],
    [t("On your own hardware"), providers.filter(({ isBuiltIn, isLocal }) => isBuiltIn && isLocal)],
  ];
  return (
    <label>
      {t("Provider")}
      <select value={value} onChange={({ target }) => onSelect(target.value)}>
        {groups
          .filter(([, members]) => members.length)
          .map(([label, members]) => (
            <optgroup key={label} label={label}>
              {members.map(({ name, title }) => (
                <option key={name} value={name}>
                  {title}
                </option>
              ))}
            </optgroup>
          ))}
        <option value="">{t("Another compatible server")}</option>
      </select>
    </label>
  );
}
