/* List I/O. */
#pragma once

#include "client_lib/io/transfer.h"

/* Sends each target its own regions of the transfer, in order. */
MUST_CHECK int lists_move(const struct transfer *transfer, const struct inode *latest);
