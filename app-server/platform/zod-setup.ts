import * as z from "zod";

// Most schemas parse a few values in a process's life, which never repays compiling them.
z.config({ jitless: true });
