import * as z from "zod";
import { PLAIN_WORDING } from "../../shared/util/plain-wording";

z.config({
  // Most schemas parse a few values in a process's life, which never repays compiling them.
  jitless: true,
  customError: PLAIN_WORDING.error,
});
