/* One reply's worth of a scan. */
#pragma once

#include "server/db/db.h"
#include "server/net/call.h"

#define PAGE_BYTES_MAX (31 * KIB) /* of findings, so that the reply stays within 32 KiB */
#define FINDING_BYTES_MAX 512
#define BAD_RANGE_BYTES_MAX 32

struct page {
	enum subject subject;
	struct cursor cursor; /* all before it has been listed */
	bool complete;
	unsigned count;
	uint64_t passed_bytes; /* of objects that were checked block by block */
	struct codec *output;
};

static inline bool page_has_room(const struct page *page, unsigned count, size_t bytes_each)
{
	return page->count + count <= FINDINGS_MAX &&
	       page->output->position + count * bytes_each <= PAGE_BYTES_MAX;
}

static inline bool page_is_full(const struct page *page)
{
	return !page_has_room(page, 1, FINDING_BYTES_MAX);
}

static inline void page_add(struct page *page, struct finding *finding)
{
	codec_finding(page->output, page->subject, finding);
	page->count++;
}

/* Goes through up to FINDINGS_MAX object records from the page's cursor, and moves that on. Stores
 * their inodes, or those of the suspects among them, and returns how many. */
size_t page_list_objects(struct page *page, bool suspects_only, uint64_t inodes[FINDINGS_MAX]);
