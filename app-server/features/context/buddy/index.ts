// The buddy is a persona that colours the agent's tone. It is kept in the user's settings.

import type { buddyMethods } from "../../../../shared/features/buddy/protocol";
import type { Buddy } from "../../../../shared/features/buddy/settings";
import { messageOf, TillerError } from "../../../../shared/protocol/errors";
import type { Result } from "../../../../shared/protocol/methods";
import { asMarkdownText, count } from "../../../../shared/state/wording";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

const KEY = "companion";
const USAGE = "`/buddy hatch NAME PERSONA` makes one; then `/buddy pet`, `mute` and `unmute`.";

export function buddy({ settings }: Services): Feature<keyof typeof buddyMethods> {
  async function get(): Promise<Result<"buddy/get">> {
    const { buddy: found = null } = (await settings.user()).settings;
    return {
      buddy: found,
      muted: found?.muted ?? false,
      promptContext: found && !found.muted ? contextOf(found) : null,
    };
  }

  async function change(changesFor: (found: Buddy) => Partial<Buddy>): Promise<Result<"buddy/get">> {
    await settings.edit(({ buddy: found }) => {
      if (!found) throw new TillerError("notFound", "There is no buddy yet. Hatch one.");
      return Object.entries(changesFor(found)).map(([key, value]) => ({ path: ["buddy", key], value }));
    });
    return get();
  }
  const hatch = (value: Buddy): Promise<Result<"buddy/get">> =>
    settings.edit(() => [{ path: ["buddy"], value }]).then(get);
  const pet = (): Promise<Result<"buddy/get">> => change(({ pets = 0 }) => ({ pets: pets + 1 }));
  const mute = ({ muted }: { muted: boolean }): Promise<Result<"buddy/get">> => change(() => ({ muted }));

  /** Runs `/buddy`. Undefined if the arguments are invalid. */
  async function runCommand(args: string): Promise<Result<"buddy/get"> | undefined> {
    const [, verb = "", name, persona] = /^(\S*)\s*(\S*)\s*(.*)$/s.exec(args) ?? [];
    if (/^hatch$/i.test(verb)) {
      const { Buddy } = await import("../../../../shared/features/buddy/settings");
      const { data } = Buddy.safeParse({ name, persona });
      return data && hatch(data);
    }
    if (/^(un)?mute$/i.test(verb)) return mute({ muted: /^mute$/i.test(verb) });
    if (/^pet$/i.test(verb)) return pet();
    return verb ? undefined : get();
  }

  return {
    name: "buddy",
    methods: {
      routes: ["buddy/*"],
      table: async () => (await import("../../../../shared/features/buddy/protocol")).buddyMethods,
      handlers: () => ({ "buddy/get": get, "buddy/hatch": hatch, "buddy/pet": pet, "buddy/mute": mute }),
    },
    hooks: {
      toolset: () => ({
        async context({ state, conversation }) {
          const text = state.lineage ? null : (await get()).promptContext;
          // A note that has been sent stays in the conversation, so a muted buddy has to be cancelled by another note.
          return text || conversation.context.has(KEY)
            ? [{ key: KEY, text: text ?? "None. Write in your usual way." }]
            : [];
        },
      }),
      commands: () => [
        {
          name: "buddy",
          description: "Give Tiller a companion's tone",
          argumentHint: "hatch NAME PERSONA, pet, mute, unmute",
          run: (_, args) =>
            runCommand(args).then(
              (state) => (state?.buddy ? describe(state.buddy) : USAGE),
              (error: unknown) => `${asMarkdownText(messageOf(error))} ${USAGE}`,
            ),
        },
      ],
    },
  };
}

function contextOf({ name, persona }: Buddy): string {
  return `The user's companion is ${name}. ${persona ? `${persona}\n` : ""}Let that colour the tone of your replies, lightly. It changes nothing in your work, your code or your honesty.`;
}

function describe({ name, persona = "", muted, pets = 0 }: Buddy): string {
  return `**${asMarkdownText(name)}** is ${muted ? "muted" : "here"}${pets ? `, and has been petted ${count(pets, "time")}` : ""}. ${asMarkdownText(persona)}`.trim();
}
