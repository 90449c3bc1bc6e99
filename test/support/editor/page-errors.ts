// What Tiller's own pages log as an error or throw. The workbench logs much that is not Tiller's.

/** The pages' bundles, and the document of a webview, in whose name the browser reports what its policy has blocked. */
const OWN_SOURCE = /\/dist\/(chat|studio)\/|\/fake\.html|extensionId=tiller/;

const errorsOfPages = new WeakMap<object, string[]>();

export function collectPageErrors(page) {
  const errors = [];
  errorsOfPages.set(page, errors);
  page.on("console", (message) => {
    const { url } = message.location();
    const isOwn = url ? OWN_SOURCE.test(url) : message.text().includes("Content Security Policy");
    if (message.type() === "error" && isOwn) errors.push(`${message.text()} (${url.split("?")[0]})`);
  });
  page.on("pageerror", ({ stack = "" }) => {
    if (OWN_SOURCE.test(stack)) errors.push(stack);
  });
}

/** Returns the errors since the last call, each only once. */
export function takePageErrors(page): string[] {
  return [...new Set(errorsOfPages.get(page).splice(0))];
}
