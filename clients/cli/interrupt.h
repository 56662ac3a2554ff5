/* Ctrl-C and its kin. They are noted and not obeyed, so that a job can be cancelled and a private
 * daemon stopped. A blocking call fails with EINTR. */
#pragma once

void interrupt_catch(void);

/* 0 until a signal comes. 1 asks for the work to be cancelled, and more to leave at once. */
int interrupt_level(void);

/* Dies of the signal, if one came: that is how a shell knows to stop its script as well. */
void interrupt_obey(void);
