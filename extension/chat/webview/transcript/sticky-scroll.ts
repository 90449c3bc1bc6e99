import { useCallback, useEffect, useRef, useState, type RefObject } from "react";

const NEAR_END_PIXELS = 24;

interface StickyScroll {
  scroller: RefObject<HTMLDivElement | null>;
  content: RefObject<HTMLElement | null>;
  isAtEnd: boolean;
  scrollToEnd: () => void;
}

/** Follows growing content, until the user scrolls up. */
export function useStickyScroll(): StickyScroll {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const scrollToEnd = useCallback(() => void scroller.current?.scrollTo({ top: scroller.current.scrollHeight }), []);

  useEffect(() => {
    const [outer, inner] = [scroller.current, content.current];
    if (!outer || !inner) return undefined;
    let isFollowing = true;
    let lastTop = 0;
    // Content may grow between our own scrolling and its event, so only a move upwards counts as leaving.
    function onScroll(this: HTMLElement): void {
      const isNear = this.scrollHeight - this.scrollTop - this.clientHeight < NEAR_END_PIXELS;
      isFollowing = isNear || (isFollowing && this.scrollTop >= lastTop);
      lastTop = this.scrollTop;
      setAtEnd(isFollowing);
    }
    const observer = new ResizeObserver(() => isFollowing && scrollToEnd());
    observer.observe(outer);
    observer.observe(inner);
    outer.addEventListener("scroll", onScroll);
    return () => {
      observer.disconnect();
      outer.removeEventListener("scroll", onScroll);
    };
  }, [scrollToEnd]);

  return { scroller, content, isAtEnd, scrollToEnd };
}
