import type { ReactNode } from "react";
import type { DefinitionProblem } from "../../../shared/features/graphs/definitions";
import { Icon } from "../../page/webview/controls";
import { t, translateMessage } from "../../page/webview/l10n";
import { reveal } from "./actions";

export function Problems({ problems }: { problems: Omit<DefinitionProblem, "kind">[] }): ReactNode {
  if (!problems.length) return null;
  return (
    <ul className="problems" aria-label={t("Problems")}>
      {problems.map(({ message, nodeId }, index) => (
        <li key={index}>
          <Icon name="warning" />
          {nodeId ? (
            <button className="link" onClick={() => reveal({ nodeId })}>
              {translateMessage(message)}
            </button>
          ) : (
            translateMessage(message)
          )}
        </li>
      ))}
    </ul>
  );
}
