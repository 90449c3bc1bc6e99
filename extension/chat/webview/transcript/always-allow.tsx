import { useId, useState, type ReactNode } from "react";
import type { RuleScope } from "../../../../shared/protocol/approval";
import type { Rule } from "../../../../shared/protocol/permissions";
import { describeRule, revealHidden } from "../../../../shared/state/wording";
import { t } from "../../../page/webview/l10n";

const SCOPES: Record<RuleScope, string> = {
  chat: t("in this chat"),
  project: t("in this project"),
  everywhere: t("everywhere"),
};

interface Props {
  offered: Rule[];
  allow: (scope: RuleScope, rules: Rule[]) => void;
}

/** The rules that "Always allow" saves, each with a pattern that the user can edit first. */
export function AlwaysAllow({ offered, allow }: Props): ReactNode {
  const [rules, setRules] = useState(offered);
  const [scope, setScope] = useState<RuleScope>("project");
  const id = useId();
  const isComplete = rules.every(({ pattern }) => pattern === undefined || pattern.trim());

  return (
    <div className="always">
      <div id={id}>
        {rules.map((rule, index) =>
          !isEditable(offered[index]) ? (
            <code key={index}>{revealHidden(describeRule(rule))}</code>
          ) : (
            <input
              key={index}
              aria-label={t("Pattern to allow for {0}", rule.toolName)}
              title={t("* matches any text")}
              spellCheck={false}
              value={rule.pattern}
              onChange={({ target }) => setRules(rules.with(index, { ...rule, pattern: target.value }))}
            />
          ),
        )}
      </div>
      <div className="buttons">
        <button aria-describedby={id} disabled={!isComplete} onClick={() => allow(scope, rules)}>
          {t("Always allow")}
        </button>
        <select
          aria-label={t("Where the rule applies")}
          value={scope}
          onChange={({ target }) => setScope(target.value as RuleScope)}
        >
          {Object.entries(SCOPES).map(([value, label]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
    </div>
  );
}

/** A field would not show a pattern's invisible characters, so such a rule is only displayed. */
function isEditable(rule: Rule | undefined): boolean {
  return rule?.pattern !== undefined && revealHidden(rule.pattern) === rule.pattern;
}
