/* An entry's cookie is a hash of its name, and its place in listings: so those have an order that
 * no change to the directory disturbs. */
#pragma once

#include "common/store/store.h"

#define FIRST_COOKIE 3 /* a mount needs the lower ones for "." and ".." */

uint64_t cookie_of_name(const uint8_t store_id[STORE_ID_BYTES], const char *name);
