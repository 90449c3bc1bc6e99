import { useCallback, useEffect, useRef, useState, type RefObject } from "react";

const NEAR_END_PIXELS = 24;
const GESTURES = ["wheel", "pointerdown", "touchmove", "keydown", "focusin"];
const GESTURE_MS = 2000;

interface StickyScroll {
  scroller: RefObject<HTMLDivElement | null>;
  content: RefObject<HTMLElement | null>;
  isAtEnd: boolean;
  scrollToEnd: () => void;
  /** For a jump that the user has asked for without scrolling. */
  stopFollowing: () => void;
}

/** Follows growing content, until the user scrolls up. */
export function useStickyScroll(): StickyScroll {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const isFollowing = useRef(true);
  const stopFollowing = useCallback(() => {
    isFollowing.current = false;
  }, []);
  const scrollToEnd = useCallback(() => {
    isFollowing.current = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, []);

  useEffect(() => {
    const outer = scroller.current;
    const inner = content.current;
    if (!outer || !inner) return undefined;
    let lastTop = 0;
    let touchedAt = 0;
    // Growing or trimmed content scrolls the view too, so following stops only when the user has scrolled up.
    function onScroll(this: HTMLElement): void {
      const isNear = this.scrollHeight - this.scrollTop - this.clientHeight < NEAR_END_PIXELS;
      isFollowing.current =
        isNear || (isFollowing.current && (this.scrollTop >= lastTop || Date.now() - touchedAt > GESTURE_MS));
      lastTop = this.scrollTop;
      setAtEnd(isFollowing.current);
    }
    const observer = new ResizeObserver(() => {
      if (isFollowing.current) scrollToEnd();
    });
    observer.observe(outer);
    observer.observe(inner);
    const listening = new AbortController();
    const options = { passive: true, signal: listening.signal };
    outer.addEventListener("scroll", onScroll, options);
    function onGesture(): void {
      touchedAt = Date.now();
    }
    for (const gesture of GESTURES) outer.addEventListener(gesture, onGesture, options);
    // An answered card goes away, which moves the view up without the user having scrolled.
    function onClick({ target }: Event): void {
      if (target instanceof Element && target.closest(".answers")) touchedAt = 0;
    }
    outer.addEventListener("click", onClick, options);
    return () => {
      observer.disconnect();
      listening.abort();
    };
  }, [scrollToEnd]);

  return { scroller, content, isAtEnd, scrollToEnd, stopFollowing };
}
