/* Looking again instead of sleeping. Waking from sleep costs as much as a round trip, so a thread
 * that expects news soon keeps looking for a moment, and yields the processor in between.
 *
 * Where other work keeps the processors busy, a yield gives away a whole time slice, while a
 * sleeper would be woken at once. A thread that sees that happen stops spinning for a while. */
#pragma once

#include "layout/base.h"

/* While more data than this is moved, the processors are better left to those who copy it. */
#define SPIN_PAYLOAD_BYTES_MAX (64 * KIB)

/* For a thread that has had nothing to do since idle_since_us. Returns true, after yielding, if it
 * should look again, and false if it should sleep. */
bool spin_again(uint64_t idle_since_us);

/* For a thread whose wait has just ended. One that is asked now and then should not spin. */
bool spin_would_have_paid(uint64_t idle_since_us);
