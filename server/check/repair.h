/* Carries out the repairs that fsck.weft has decided on, once it keeps other clients away. */
#pragma once

#include "server/net/call.h"

handler handle_repair;
