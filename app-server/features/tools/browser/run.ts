import { NetworkApprovals } from "../../../core/approvals/network-approvals";
import { browserPolicyOf } from "../../../core/approvals/network-policy";
import { commandKey } from "../../../core/sessions/background";
import { learnSecrets } from "../../../core/sessions/learn-secrets";
import { ancestorsOf } from "../../../core/sessions/lineage";
import { ToolError, type ToolContext, type ToolResult } from "../../../core/tools/tool";
import type { BrowserResult, BrowserStep, ConsoleEntry } from "../../../platform/environment/browser/calls";
import type { BrowserCall } from "../../../platform/environment/environment";
import { PageFiles } from "./files";
import { describeResult } from "./report";
import type { BrowserInput } from "./input";

/** A sign-in may redirect through several hosts. */
const MAX_QUESTIONS = 5;

export function runStep(
  step: BrowserStep,
  input: BrowserInput,
  approvedPath: string | undefined,
  context: ToolContext,
): Promise<ToolResult> {
  const { services, state, signal } = context;
  const approvals = new NetworkApprovals(context, {
    activity: step.url ?? `${step.action} ${step.ref ?? ""}`.trim(),
    reasonFor,
    policyOf: (_, policy) => browserPolicyOf(policy),
  });
  const files = new PageFiles(context, approvedPath);

  async function run(): Promise<ToolResult> {
    const result = await browseAndAsk(step, input.hosts ?? [], { context, approvals, files });
    const notes = [...(result.notes ?? []), ...[...files.refusals].slice(0, 5), ...approvals.notes];
    // A dev server may show a secret from a file that a command has just written.
    const masker = await learnSecrets(services, state, "tree");
    const { output, isFailure } = describeResult({ ...result, notes }, input, (text) => masker.mask(text));
    const status = isFailure ? "error" : "ok";
    if (!result.screenshot) return { status, output };
    const { storeImage } = await import("../../../core/tools/images");
    const { text, image } = await storeImage(services.store.blobs, "The screenshot", result.screenshot, signal);
    return { status, output: `${text}\n${output}`, images: [image] };
  }

  // A user who stops the turn withdraws the card.
  const withdraw = (): void => void approvals.close();
  signal.addEventListener("abort", withdraw);
  // Calls that open files count as reads, which run at the same time.
  return services.locks.run(`browser ${state.sessionId}`, run, signal).finally(() => {
    signal.removeEventListener("abort", withdraw);
    return approvals.close();
  });
}

interface Parts {
  context: ToolContext;
  approvals: NetworkApprovals;
  files: PageFiles;
}

type Request = Pick<BrowserCall, "allowedHosts" | "wantedUrls"> & { step: BrowserStep };

/** Only the host of the page itself raises a card unprompted. A page's other hosts share one, if the model asks for them. */
async function browseAndAsk(first: BrowserStep, hosts: string[], parts: Parts): Promise<BrowserResult> {
  const { context, approvals } = parts;
  const request: Request = { step: first, allowedHosts: [], wantedUrls: hosts.map(addressOfHost) };
  const notes: string[] = [];
  const entries: ConsoleEntry[] = [];
  for (let asked = 0; ; asked++) {
    const result = await browse(request, parts);
    notes.push(...(result.notes ?? []));
    entries.push(...(result.console ?? []));
    const whole = { ...result, notes, console: entries };
    const { questions, wasTaken } = result;
    if (!questions || asked === MAX_QUESTIONS) return whole;

    const refusal = await approvals.askAbout(questions);
    context.signal.throwIfAborted();
    const named = questions.map(({ host }) => host);
    if (!refusal) {
      request.allowedHosts.push(...named);
      if (wasTaken) request.step = { action: "reload" };
    } else if (request.wantedUrls.length && !wasTaken) {
      // The page itself may be allowed, and is then shown without them.
      notes.push(`Blocked ${named.join(", ")}: ${refusal}.`);
      request.wantedUrls = [];
    } else {
      const next = wasTaken && first.action !== "open" ? " The action back returns to the last page." : "";
      return { ...whole, blocked: [], problem: `${named.join(", ")} was not opened: ${refusal}.${next}` };
    }
  }
}

async function browse({ step, ...hosts }: Request, parts: Parts): Promise<BrowserResult> {
  const { context, approvals, files } = parts;
  const { services, state, environment, workDir, policy, signal } = context;
  // An agent may check the server that its parent has started.
  const sessions = [state, ...(await ancestorsOf(services.log, state))];
  const call = {
    sessionId: state.sessionId,
    serverOwners: {
      sessionIds: sessions.map(({ sessionId }) => sessionId),
      commandIds: sessions.flatMap((one) => one.background.map(({ callId }) => commandKey(one, callId))),
    },
    workDir,
    program: (await services.settings.user()).settings.browser?.path,
    policy: browserPolicyOf(policy),
    ...hosts,
  };
  const control = { signal, network: await approvals.control() };
  let result = await environment.browse({ ...call, step }, control);
  while (result.wantedFiles) {
    const pageUrl = result.page?.url;
    const served = await Promise.all(result.wantedFiles.map((url) => files.read(url, pageUrl)));
    result = await environment.browse({ ...call, files: served }, control);
  }
  return result;
}

function addressOfHost(given: string): string {
  const address = given.includes("://") ? given : `https://${given}`;
  if (URL.canParse(address) && /^([\w.-]+|\[[\da-f:]+\])$/.test(new URL(address).hostname)) return address;
  throw new ToolError(`${given} is not a host. Name each in full, such as cdn.example.com.`);
}

function reasonFor(hosts: string): string {
  const what = hosts.includes("localhost:")
    ? "use a program on your machine that this chat did not start"
    : "load from there, and a page could send the project's files there";
  return `The browser wants to ${what}. Allowing it once lasts until this chat's browser closes.`;
}
