/* Transfers in the external32 representation. */
#pragma once

#include "engine/data/transfer.h"

/* Converts the data a bounded part at a time, moves it by the transfer's path, and sets the
 * transfer's counts. A read leaves out a last number that the end of the file cuts short. */
int external32_move(struct transfer *transfer);
