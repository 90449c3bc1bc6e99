/**
 * Raise this, and `STATE_VERSION` with it, when an event changes its meaning. The store refuses events of a later
 * version, and the folds go on reading every earlier one.
 */
export const EVENT_VERSION = 2;
