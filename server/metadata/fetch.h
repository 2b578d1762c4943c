/* FETCH: opens small files for reading, and gives their contents too. */
#pragma once

#include "server/net/call.h"

handler handle_fetch;
