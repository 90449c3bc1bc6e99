export const WATCHDOG_ID = "tiller-watchdog";
