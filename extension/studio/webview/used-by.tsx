import { useEffect, useState, type ReactNode } from "react";
import type { Reference, TargetRef } from "../../../shared/features/graphs/definitions";
import { messageOf } from "../../../shared/protocol/errors";
import { t } from "../../page/webview/l10n";
import { goTo } from "./actions";
import { host } from "./host";
import { attempt, usePage } from "./store";
import { describeReference } from "./wording";

export function UsedBy({ kind, name, isOpen }: Pick<TargetRef, "kind" | "name"> & { isOpen?: boolean }): ReactNode {
  const cwd = usePage((page) => page.cwd);
  const list = usePage((page) => page.list);
  const [found, setFound] = useState<{ items: Reference[] } | { error: string }>();
  useEffect(() => {
    let isWanted = true;
    void host
      .request("definition/references", { cwd, kind, name })
      .catch((error: unknown) => ({ error: messageOf(error) }))
      .then((result) => {
        if (isWanted) setFound(result);
      });
    return () => {
      isWanted = false;
    };
  }, [cwd, kind, name, list]);

  if (!found) return <p className="used-by muted">{t("Used by {0}", "…")}</p>;
  if ("error" in found) return <p className="used-by failed">{found.error}</p>;
  if (!found.items.length) return <p className="used-by muted">{t("Nothing uses it.")}</p>;
  return (
    <details className="used-by" open={isOpen}>
      <summary>{t("Used by {0}", found.items.length)}</summary>
      {found.items.map((reference, index) => (
        <div key={index} className="row">
          <span className="clipped">{describeReference(reference)}</span>
          <button
            className="link"
            aria-label={t("Go to {0}", describeReference(reference))}
            onClick={() => attempt(goTo(reference))}
          >
            {t("Go to")}
          </button>
        </div>
      ))}
    </details>
  );
}
