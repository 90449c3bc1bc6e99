import type * as z from "zod";
import { featureMethods, featureNotifications } from "../features";
import { approvalMethods } from "./approval";
import { commandMethods } from "./command";
import { contextMethods } from "./context";
import { proposalMethods } from "./proposal";
import { serverMethods } from "./server";
import { sessionMethods } from "./session-methods";
import { sessionNotifications } from "./session-notifications";
import { terminalMethods } from "./terminal";
import { turnMethods } from "./turn-methods";

/** The whole contract. The server imports only its types, and loads each table when one of its methods is first called. */
export const methods = {
  ...serverMethods,
  ...sessionMethods,
  ...turnMethods,
  ...approvalMethods,
  ...contextMethods,
  ...commandMethods,
  ...terminalMethods,
  ...proposalMethods,
  ...featureMethods,
};

export const notifications = { ...sessionNotifications, ...featureNotifications };

export type Method = keyof typeof methods;
export type Params<M extends Method> = z.infer<(typeof methods)[M]["params"]>;
export type Result<M extends Method> = z.infer<Loaded<(typeof methods)[M]["result"]>>;
type Loaded<Schema> = Schema extends () => Promise<infer Inner> ? Inner : Schema;

export type Notification = keyof typeof notifications;
export type Payload<N extends Notification> = z.infer<(typeof notifications)[N]>;
