/* The requests that change names and attributes. Each makes a plan and has it carried out. */
#pragma once

#include "server/net/call.h"

handler handle_make;
handler handle_new_number;
handler handle_deliver;
handler handle_link;
handler handle_remove;
handler handle_rename;
handler handle_set_inode;
handler handle_set_xattr;

/* LOCK, for which a stalled mount may have to lose its turn to append. */
handler handle_lock_or_turn;
