/* Object files unknown to the database. Functions wait, and return 0 or a negative errno. */
#pragma once

#include "server/check/page.h"

MUST_CHECK int unknown_files_scan(struct page *page);
