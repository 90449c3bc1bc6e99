export const ROUTER_ID = "tiller";
