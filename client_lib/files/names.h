/* What the library itself needs for names and attributes. <weft_internal.h> has the requests. */
#pragma once

#include "client_lib/client.h"

/* Fetches a reply's inode if it came without one, or with an uncertain size, and adds up its parts.
 */
MUST_CHECK int names_complete(struct weft *client, struct node_reply *reply);

/* Checks a layout that a user gave. */
MUST_CHECK int policy_of_layout(const struct weft_layout *layout, struct layout_policy *policy);
