/* Catches SIGINT, SIGTERM, SIGHUP and SIGPIPE. They are only recorded, so that a job can be
 * cancelled and a private daemon stopped before hone exits. A blocking call fails with EINTR. */
#pragma once

void interrupt_catch(void);

/* Acts as SIGPIPE does if a write to standard output has failed because its reader has gone. The
 * signal itself may be ignored, by our parent's choice or while libcurl runs. */
void interrupt_if_output_closed(void);

/* Returns 0 until a signal comes. 1 asks for the work to be cancelled, and 2 to leave at once. */
int interrupt_level(void);

/* Ends the process with the signal, if one came. That is how a shell knows to stop its script
 * too. */
void interrupt_reraise(void);
