/* The threads whose system calls the mount serves. Safe on any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a signal is ending the thread. The kernel's interrupts cannot tell: it sends one for
 * every signal, and ordinary programs do not expect EINTR from a file system. */
bool caller_is_dying(pid_t thread_id);

/* The kernel tries an open again after ESTALE, with fresh lookups, but only once. */
void caller_note_refusal(pid_t thread_id);

/* Whether the thread is on that second try; true only once. */
bool caller_take_refusal(pid_t thread_id);
