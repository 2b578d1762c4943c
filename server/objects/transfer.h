/* READ and WRITE, in their contiguous, list and datatype forms. */
#pragma once

#include "server/net/call.h"

handler handle_transfer;
