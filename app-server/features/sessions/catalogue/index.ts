// Lists a provider's models, and finds the model servers that run on this machine.

import type { catalogueMethods } from "../../../../shared/features/catalogue/protocol";
import type { Feature } from "../../../core/feature";
import type { Services } from "../../../core/services";

export function catalogue(services: Services): Feature<keyof typeof catalogueMethods> {
  return {
    name: "catalogue",
    methods: {
      routes: ["provider/discover", "provider/models"],
      table: async () => (await import("../../../../shared/features/catalogue/protocol")).catalogueMethods,
      handlers: async () => (await import("./methods")).handlers(services),
    },
  };
}
