import { useId, type ReactNode } from "react";
import type { Answer } from "../../../../shared/client/run-turn";
import type { Question } from "../../../../shared/protocol/question";
import { t } from "../../../page/webview/l10n";
import type { CardInput } from "./card-draft";

interface Props {
  questions: Question[];
  input: CardInput;
  answer: (reply: Answer) => void;
}

export function QuestionForm({ questions, input: { draft, change }, answer }: Props): ReactNode {
  const id = useId();
  const given = questions.map((_, index) => draft.answers?.[index] ?? { picked: [], own: "" });

  function update(at: number, changes: Partial<(typeof given)[number]>): void {
    change({ answers: given.map((one, index) => (index === at ? { ...one, ...changes } : one)) });
  }

  function tick(at: number, label: string, isOn: boolean): void {
    const others = questions[at]?.multiSelect ? (given[at]?.picked ?? []).filter((other) => other !== label) : [];
    update(at, { picked: isOn ? [...others, label] : others });
  }

  return (
    <form
      className="questions"
      onSubmit={(event) => {
        event.preventDefault();
        const answers = given.map(({ picked, own }) => [...picked, own].filter((text) => text.trim()).join("; "));
        answer({ decision: "allow", answers });
      }}
    >
      {questions.map(({ question, options = [], multiSelect }, index) => (
        <fieldset key={index}>
          <legend>{question}</legend>
          {options.map(({ label, description }, position) => (
            <label key={position} className="choice">
              <input
                type={multiSelect ? "checkbox" : "radio"}
                name={`${id}${index}`}
                checked={given[index]?.picked.includes(label)}
                onChange={({ target }) => tick(index, label, target.checked)}
              />
              <span>
                {label}
                <small>{description}</small>
              </span>
            </label>
          ))}
          <input
            value={given[index]?.own}
            onChange={({ target }) => update(index, { own: target.value })}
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
