/* READ and WRITE, in their contiguous, list and datatype forms. */
#pragma once

#include "server/transport/call.h"

handler handle_transfer;
