import { Component, type ReactNode } from "react";
import { messageOf } from "../../../shared/protocol/errors";
import { Icon } from "./controls";
import { t } from "./controls-language";

/** Without it, a part that fails to draw would leave the whole page blank. */
export class SafetyNet extends Component<{ children: ReactNode }, { failure?: string }> {
  override state: { failure?: string } = {};

  static getDerivedStateFromError(error: unknown): { failure: string } {
    return { failure: messageOf(error) };
  }

  override render(): ReactNode {
    const { failure } = this.state;
    if (failure === undefined) return this.props.children;
    return (
      <div className="problem" role="alert">
        <Icon name="error" />
        <div>
          <p>{t("This could not be shown: {0}", failure)}</p>
          <div className="buttons">
            <button onClick={() => this.setState({ failure: undefined })}>{t("Try again")}</button>
          </div>
        </div>
      </div>
    );
  }
}
