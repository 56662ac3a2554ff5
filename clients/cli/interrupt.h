/* Catches SIGINT, SIGTERM, SIGHUP and SIGPIPE. They are only recorded, so that a job can be
 * cancelled and a private daemon stopped before hone exits. A blocking call fails with EINTR. */
#pragma once

void interrupt_catch(void);

/* Returns 0 until a signal comes. 1 asks for the work to be cancelled, and 2 to leave at once. */
int interrupt_level(void);

/* Ends the process with the signal, if one came. That is how a shell knows to stop its script
 * too. */
void interrupt_reraise(void);
