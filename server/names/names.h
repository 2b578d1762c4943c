/* The requests that change names and attributes. Each makes a plan and has it carried out. */
#pragma once

#include "server/transport/call.h"

handler handle_make;
handler handle_new_number;
handler handle_link;
handler handle_remove;
handler handle_rename;
handler handle_set_inode;

/* Overrides the fields of a policy that the wish sets. */
void policy_override(struct layout_policy *policy, struct layout_policy wish);

/* The layout that a policy gives a file on this store. */
struct striping policy_striping(struct layout_policy policy, uint32_t first_target);
