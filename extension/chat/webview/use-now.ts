import { useEffect, useState } from "react";

const TICK_MS = 1000;

/** Returns the current time, and renders the component again each second while `isTicking` is true. */
export function useNow(isTicking: boolean): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = isTicking ? setInterval(() => setNow(Date.now()), TICK_MS) : undefined;
    return () => clearInterval(timer);
  }, [isTicking]);
  return now;
}
