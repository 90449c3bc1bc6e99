import { useId, type ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Question } from "../../../../shared/protocol/question";
import { t } from "../../../page/webview/l10n";

export function QuestionForm({
  questions,
  answer,
}: {
  questions: Question[];
  answer: (reply: Answer) => void;
}): ReactNode {
  const id = useId();

  function submit(form: HTMLFormElement): void {
    const data = new FormData(form);
    const answers = questions.map((_, index) =>
      (data.getAll(`${id}${index}`) as string[]).filter((text) => text.trim()).join("; "),
    );
    answer({ decision: "allow", answers });
  }

  return (
    <form
      className="questions"
      onSubmit={(event) => {
        event.preventDefault();
        submit(event.currentTarget);
      }}
    >
      {questions.map(({ question, options = [], multiSelect }, index) => (
        <fieldset key={index}>
          <legend>{question}</legend>
          {options.map(({ label, description }, position) => (
            <label key={position} className="choice">
              <input type={multiSelect ? "checkbox" : "radio"} name={`${id}${index}`} value={label} />
              <span>
                {label}
                <small>{description}</small>
              </span>
            </label>
          ))}
          <input
            name={`${id}${index}`}
            aria-label={t("Your own answer to: {0}", question)}
            placeholder={t("Your own answer")}
            autoComplete="off"
          />
        </fieldset>
      ))}
      <div className="buttons">
        <button className="primary">{t("Answer")}</button>
        <button
          type="button"
          onClick={() => answer({ decision: "deny", note: "Decide for yourself, and say what you chose." })}
        >
          {t("Let Tiller decide")}
        </button>
      </div>
    </form>
  );
}
