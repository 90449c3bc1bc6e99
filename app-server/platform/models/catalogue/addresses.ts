// What an address says about where a model runs.

import type { Server } from "../request";

function hostOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : "";
}

export function isLoopback(url: string): boolean {
  return /^(127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost\.?)$/.test(hostOf(url));
}

/** Whether the address is on this machine or in a private network. */
export function isPrivate(url: string): boolean {
  const privateRange =
    /^(10\.\d+|192\.168|172\.(1[6-9]|2\d|3[01])|100\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.\d+\.\d+$|^\[f[cd]/;
  const privateName = /^[^.:]+$|\.(local|lan|internal|home\.arpa|ts\.net)$/;
  return isLoopback(url) || privateRange.test(hostOf(url)) || privateName.test(hostOf(url));
}

/** An address may hold a password or a key, so only its origin and path are stored. */
export function storedAddress(url: string): string {
  if (!URL.canParse(url)) return "";
  const { origin, pathname } = new URL(url);
  return origin + pathname.replace(/\/+$/, "");
}

/** Ollama passes some models on to its hosted service. */
export function isOllamaCloud({ profile, baseUrl }: Pick<Server, "profile" | "baseUrl">, model: string): boolean {
  return profile === "ollama" && (/[:-]cloud$/i.test(model) || hostOf(baseUrl) === "ollama.com");
}
