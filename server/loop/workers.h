/* Threads for the calls that would block the loop and that io_uring cannot make. */
#pragma once

/* Waits while another thread runs the job, which must touch only its argument. */
int worker_run(int (*run)(void *argument), void *argument);
