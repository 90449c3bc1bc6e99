// llama.cpp's real server, with a tiny model, on a free port of loopback.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { programAt } from "../../scripts/programs";
import { tinyModel } from "./tiny-model";
import { endProcess } from "./world";

export const TRAINED_WINDOW = 131_072;

export const llamaProgram = () => programAt("llama-server", "llama.cpp=*=cpu*", "LLAMA_SERVER");

export async function startLlama(window: number) {
  const folder = mkdtempSync(join(tmpdir(), "tiller-llama-"));
  const model = join(folder, "tiny.gguf");
  writeFileSync(model, tinyModel(TRAINED_WINDOW));
  const options = ["--offline", "--jinja", "--threads", "1", "--host", "127.0.0.1", "--port", "0"];
  const child = spawn(llamaProgram(), ["--model", model, "--ctx-size", String(window), ...options], {
    env: { PATH: process.env.PATH, HOME: folder },
  });
  let log = "";
  const url = await new Promise<string>((resolve, reject) => {
    const read = (text: Buffer) => {
      log += text;
      const address = /listening on (http:\/\/[\d.]+:\d+)\s/.exec(log)?.[1];
      if (address) resolve(address);
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    child.on("error", reject).on("exit", () => reject(new Error(`llama-server has ended:\n${log}`)));
  });
  return {
    url,
    log: () => log,
    async [Symbol.asyncDispose]() {
      await endProcess(child, "SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
