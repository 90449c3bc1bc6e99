// The form of a trigger source. It has the usual settings, and leaves the others as the settings file has them.

import { useEffect, useState, type FormEvent, type ReactNode } from "react";
import type { TriggerSource } from "../../../../shared/features/triggers/settings";
import { messageOf } from "../../../../shared/protocol/errors";
import { MODE_CHOICES } from "../../../page/webview/choices";
import { Icon } from "../../../page/webview/controls";
import { t } from "../../../page/webview/l10n";
import { Problem } from "../../../page/webview/problem";
import { ChoiceField, TextField } from "../forms/fields";
import type { SourceDraft } from "../../messages";
import { sourceKinds, type SourceKind } from "../../../../shared/features/triggers/kinds";
import { host } from "./host";
import { ScheduleFields } from "./schedule-fields";

const KINDS = sourceKinds();
const EXAMPLE_GLOB = "docs/**/*.md";

export function SourcePage(): ReactNode {
  const [loaded, setLoaded] = useState<Awaited<ReturnType<typeof host.ready>> | string>();
  useEffect(() => void host.ready().catch(messageOf).then(setLoaded), []);
  return (
    <main className="scrolling">
      {typeof loaded === "object" && <SourceForm first={loaded.draft} taken={loaded.taken} />}
      {typeof loaded === "string" && (
        <Problem message={loaded}>
          <button onClick={() => void host.openSettings()}>{t("Open Settings File")}</button>
        </Problem>
      )}
    </main>
  );
}

function SourceForm({ first, taken }: { first: SourceDraft; taken: string[] }): ReactNode {
  const [draft, setDraft] = useState(first);
  const [problem, setProblem] = useState<string>();
  const [isSaving, setSaving] = useState(false);
  const { source, base } = draft;
  const { kind = "script" } = source;
  const suggested = unusedName(KINDS[kind].name, taken);

  function update(next: SourceDraft): void {
    setDraft(next);
    setProblem(undefined);
    void host.storeDraft(next);
  }
  const change = (changes: TriggerSource): void => update({ ...draft, source: { ...source, ...changes } });

  async function save(): Promise<void> {
    const tidied = base ? tidy(source) : withoutOtherKinds(tidy(source));
    const missing = missingIn(tidied) ?? (kind === "schedule" && (await scheduleProblemOf(tidied)));
    if (missing) return setProblem(missing);
    const conflict = await host.save({ base, name: draft.name.trim() || suggested, source: tidied });
    if (!conflict) return;
    update({ ...draft, base: conflict.saved, source: { ...conflict.saved, ...changesOf(base ?? {}, tidied) } });
    setProblem(t("{0} Save again to replace it with yours.", conflict.problem));
  }

  function submit(event: FormEvent): void {
    event.preventDefault();
    setSaving(true);
    void save()
      .catch((error: unknown) => setProblem(messageOf(error)))
      .finally(() => setSaving(false));
  }

  return (
    <form className="form" onSubmit={submit}>
      <h1>{base ? draft.name : t("Add Trigger Source")}</h1>
      {!base && (
        <div className="columns">
          <ChoiceField<string>
            label={t("Kind")}
            value={kind}
            choices={Object.fromEntries(Object.entries(KINDS).map(([key, { caption }]) => [key, caption]))}
            onChange={(chosen) =>
              change({ ...KINDS[chosen as SourceKind].fields, ...source, kind: chosen as SourceKind })
            }
          />
          <TextField
            label={t("Name")}
            hint={suggested}
            value={draft.name}
            onChange={(name = "") => update({ ...draft, name })}
          />
        </div>
      )}
      <p className="activity">
        <Icon name={KINDS[kind].icon} />
        <span>
          {KINDS[kind].detail}
          {source.project && <small>{t("For {0}", source.project)}</small>}
        </span>
      </p>
      <KindFields source={source} onChange={change} />
      <ChoiceField
        label={t("The widest mode of the work that it starts")}
        hint={t("Default")}
        choices={MODE_CHOICES}
        value={source.permissionMode}
        onChange={(permissionMode) => change({ permissionMode })}
      />
      {problem && <Problem message={problem} />}
      <div className="buttons">
        <button className="primary" type="submit" disabled={isSaving}>
          {t("Save")}
        </button>
        <button type="button" onClick={() => void host.cancel()}>
          {t("Cancel")}
        </button>
      </div>
      <button type="button" className="link" onClick={() => void host.openSettings()}>
        {t("Rules and limits are in the settings file")}
      </button>
    </form>
  );
}

function KindFields({ source, onChange }: Parameters<typeof ScheduleFields>[0]): ReactNode {
  const { kind } = source;
  const bind = (
    key: "text" | "repository" | "secretEnv" | "policy",
  ): { value: string | undefined; onChange: (value?: string) => void } => ({
    value: source[key],
    onChange: (value) => onChange({ [key]: value }),
  });
  return (
    <>
      {kind === "schedule" && <ScheduleFields source={source} onChange={onChange} />}
      {kind === "files" && (
        <TextField
          label={t("Which files, as globs from the project's folder, one a line")}
          hint={EXAMPLE_GLOB}
          rows={2}
          value={source.paths?.join("\n")}
          onChange={(typed) => onChange({ paths: typed?.split("\n") })}
        />
      )}
      {kind === "github" && <TextField label={t("Repository")} hint="OWNER/REPOSITORY" {...bind("repository")} />}
      {kind === "webhook" && (
        <TextField
          label={t("The environment variable that holds its secret")}
          hint="HOOK_SECRET"
          {...bind("secretEnv")}
        />
      )}
      {kind === "schedule" || kind === "files" ? (
        <TextField
          label={t("What should Tiller do then?")}
          hint={t("Run the tests, and fix what fails.")}
          rows={5}
          {...bind("text")}
        />
      ) : (
        <TextField
          label={t("What deserves work, in your own words")}
          hint={t("Default")}
          rows={3}
          {...bind("policy")}
        />
      )}
    </>
  );
}

function tidy(source: TriggerSource): TriggerSource {
  const { paths, repository } = source;
  return {
    ...source,
    paths: paths?.flatMap((path) => path.trim() || []),
    repository: repository?.trim().replace(/^https:\/\/github\.com\/|(\.git)?\/?$/g, ""),
  };
}

/** A new source's draft keeps what was typed for other kinds, in case the user goes back to one. */
function withoutOtherKinds(source: TriggerSource): TriggerSource {
  const { fields } = KINDS[source.kind ?? "script"];
  const isOwn = (key: string): boolean =>
    key === "policy" ? !("text" in fields) : key in fields || Object.values(KINDS).every((one) => !(key in one.fields));
  return Object.fromEntries(Object.entries(source).filter(([key]) => isOwn(key)));
}

function missingIn({
  kind,
  cron,
  at,
  text,
  paths,
  repository,
  pollSeconds,
  secretEnv,
  secretCommand,
}: TriggerSource): string | undefined {
  if (kind === "schedule" && !(cron ?? at)?.trim()) return t("Say when it fires.");
  if (kind === "schedule" && !text?.trim()) return t("Say what Tiller should do.");
  if (kind === "files" && !paths?.length) return t("Name the files to watch.");
  if (kind === "github" && pollSeconds && !repository) return t("Name the repository.");
  return kind === "webhook" && !secretEnv && !secretCommand ? t("Name the variable that holds its secret.") : undefined;
}

async function scheduleProblemOf({ cron, at, timezone }: TriggerSource): Promise<string | null> {
  return (await host.checkSchedule({ cron, at, timezone })).problem;
}

function changesOf(base: TriggerSource, edited: TriggerSource): TriggerSource {
  const keys = Object.keys({ ...base, ...edited }) as (keyof TriggerSource)[];
  const changed = keys.filter((key) => JSON.stringify(base[key]) !== JSON.stringify(edited[key]));
  return Object.fromEntries(changed.map((key) => [key, edited[key]]));
}

function unusedName(stem: string, taken: string[]): string {
  for (let number = 1; ; number++) {
    const name = number > 1 ? `${stem}-${number}` : stem;
    if (!taken.some((other) => other.toLowerCase() === name)) return name;
  }
}
