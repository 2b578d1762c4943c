/* Lists what a target holds, a bounded page at a time. The daemon keeps nothing between pages. */
#pragma once

#include "server/net/call.h"

handler handle_scan;
