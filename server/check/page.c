/* Finds the objects that a page is to cover. */
#include "server/check/page.h"

#include "server/objects/object.h"

size_t page_list_objects(struct page *page, bool suspects_only, uint64_t inodes[FINDINGS_MAX])
{
	struct scan scan;
	size_t count = 0;

	scan_init_table(&scan, TABLE_OBJECTS, page->cursor.number);
	for (size_t seen = 0; !(page->complete = !scan_next(&scan)) && seen < FINDINGS_MAX;
	     seen++) {
		struct object_record record;

		scan_decode(&scan, codec_object_record, &record);
		if (record.damaged || !suspects_only)
			inodes[count++] = scan.numbers[0];
	}
	page->cursor = (struct cursor){scan.numbers[0]};
	scan_fini(&scan);
	return count;
}
