/* Carries out the repairs that fsck.weft has decided on, for the holder of the fence. */
#pragma once

#include "server/transport/call.h"

handler handle_repair;
