import { Component, type ReactNode } from "react";
import { messageOf } from "../../../shared/protocol/errors";
import { Problem } from "./problem";
import { t } from "./l10n";

/** Shows an error in place of a component that fails to render, which would otherwise blank the whole page. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failure?: string }> {
  override state: { failure?: string } = {};

  static getDerivedStateFromError(error: unknown): { failure: string } {
    return { failure: messageOf(error) };
  }

  override render(): ReactNode {
    const { failure } = this.state;
    if (failure === undefined) return this.props.children;
    return (
      <Problem message={t("This could not be shown: {0}", failure)}>
        <button onClick={() => this.setState({ failure: undefined })}>{t("Try again")}</button>
      </Problem>
    );
  }
}
