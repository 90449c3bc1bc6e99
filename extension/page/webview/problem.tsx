import type { ReactNode } from "react";
import { focusableIfScrolling, Icon, IconButton } from "./controls";
import { WithCode } from "./with-code";
import { t, translateMessage } from "./l10n";

interface ProblemProps {
  message: string;
  severity?: "error" | "warning";
  onDismiss?: () => void;
  /** Buttons for the next step. */
  children?: ReactNode;
}

export function Problem({ message, severity = "error", onDismiss, children }: ProblemProps): ReactNode {
  return (
    <div className={`problem ${severity}`} role="alert">
      <Icon name={severity} />
      <div>
        <p key={message} ref={focusableIfScrolling}>
          <WithCode text={translateMessage(message)} />
        </p>
        {children && <div className="buttons">{children}</div>}
      </div>
      {onDismiss && <IconButton icon="close" label={t("Dismiss")} onClick={onDismiss} />}
    </div>
  );
}
