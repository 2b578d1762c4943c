/* The scans of tables. */
#include "server/check/scan.h"

#include "layout/acl.h"
#include "server/changes/coordinator.h"
#include "server/changes/participant.h"
#include "server/check/mend.h"
#include "server/check/scrub.h"
#include "server/check/turns.h"
#include "server/check/unknown_files.h"
#include "server/metadata/entries.h"
#include "server/metadata/inode_values.h"
#include "server/metadata/inodes.h"
#include "server/metadata/reaper.h"

#include <inttypes.h>

static void read_finding(const struct scan *scan, enum table table, struct finding *finding)
{
	struct orphan orphan;
	struct entry entry;

	if (table == TABLE_INODES) {
		scan_decode(scan, codec_inode_record, &finding->inode);
	} else if (table == TABLE_ORPHANS) {
		scan_decode(scan, codec_orphan_record, &orphan);
		finding->orphan_count = orphan.inode_deleted ? orphan.count : 1;
	} else {
		scan_decode(scan, codec_entry_record, &entry);
		memcpy(finding->entry.name, entry.name, sizeof(entry.name));
		finding->entry.referent = entry.referent;
	}
}

static void read_table(struct page *page, enum table table)
{
	struct cursor *cursor = &page->cursor;
	struct scan scan;

	scan_init(&scan,
		  cursor->within ? key_of_pair(table, cursor->number, cursor->within)
				 : key_of(table, cursor->number),
		  key_after(key_of(table, UINT64_MAX)));
	while (!(page->complete = !scan_next(&scan))) {
		struct finding finding = {scan.numbers[0]};

		*cursor = (struct cursor){scan.numbers[0], scan.numbers[1]};
		if (page_is_full(page))
			break;
		read_finding(&scan, table, &finding);
		page_add(page, &finding);
	}
	scan_fini(&scan);
}

static uint32_t acl_flag_of_record(const struct scan *scan)
{
	size_t start = key_of_pair(TABLE_INODE_VALUES, 0, VALUE_XATTR).length;
	char name[NAME_BYTES_MAX + 1] = "";

	if (scan->numbers[1] != VALUE_XATTR || scan->key.bytes <= start)
		return 0;
	memcpy(name, (const char *)scan->key.data + start,
	       MIN(scan->key.bytes - start, NAME_BYTES_MAX));
	return acl_flag_of_name(name);
}

/* One finding for each inode, since a cursor cannot point between two attributes. Counters come
 * last, and may be any number, so the scan goes on behind them. */
static void scan_inode_values(struct page *page)
{
	struct scan scan;
	unsigned seen = 0;
	bool more;

	scan_init_table(&scan, TABLE_INODE_VALUES, page->cursor.number);
	for (more = scan_next(&scan); more && !page_is_full(page) && seen < FINDINGS_MAX;) {
		struct finding finding = {scan.numbers[0], .inode_values = {0}};

		for (; more && scan.numbers[0] == finding.number; more = scan_next(&scan), seen++) {
			finding.inode_values.xattr_count += scan.numbers[1] == VALUE_XATTR;
			finding.inode_values.acl_flags |= acl_flag_of_record(&scan);
			if (scan.numbers[1] == VALUE_SYMLINK)
				finding.inode_values.symlink_bytes = (uint32_t)scan.value.bytes;
			if (scan.numbers[1] >= VALUE_COUNTER) {
				struct key end = scan.end;

				scan_fini(&scan);
				scan_init(&scan,
					  key_after(key_of(TABLE_INODE_VALUES, finding.number)),
					  end);
			}
		}
		page_add(page, &finding);
	}
	page->cursor.number = scan.numbers[0];
	page->complete = !more;
	scan_fini(&scan);
}

static void add_default_acl(struct page *page, uint64_t number)
{
	struct codec acl;

	codec_init_encoder(&acl, ACL_BYTES_MAX);
	if (inode_values_get_xattr(number, XATTR_DEFAULT_ACL, &acl) && !acl.error)
		page_add(page, &(struct finding){number, .default_acl = codec_output(&acl)});
	codec_fini(&acl);
}

static void scan_default_acls(struct page *page)
{
	for (unsigned seen = 0; !page->complete && seen < FINDINGS_MAX &&
				page_has_room(page, 1, FINDING_BYTES_MAX + ACL_BYTES_MAX);
	     seen++) {
		struct scan scan;

		scan_init_table(&scan, TABLE_INODE_VALUES, page->cursor.number);

		bool found = scan_next(&scan);
		uint64_t number = found ? scan.numbers[0] : UINT64_MAX;

		scan_fini(&scan);
		if (found)
			add_default_acl(page, number);
		page->complete = number == UINT64_MAX;
		page->cursor.number = number + 1;
	}
}

/* The lists of changes have no order, and a cursor needs one. */
struct next_change {
	uint64_t least_id;
	const struct plan *plan;
};

static void consider_change(void *context, const struct plan *plan)
{
	struct next_change *next = context;

	if (plan->id >= next->least_id && (!next->plan || plan->id < next->plan->id))
		next->plan = plan;
}

static void add_change(struct page *page, const struct plan *plan)
{
	if (page->subject == SUBJECT_CHANGES) {
		page_add(page, &(struct finding){
				       plan->id,
				       .change = {plan->coordinator == this_daemon.target,
						  plan->step_count ? plan->steps[0].inode : 0}});
		return;
	}
	for (const struct step *step = plan->steps; step < plan->steps + plan->step_count; step++)
		if (step->kind == STEP_TRUNCATE) {
			page_add(page,
				 &(struct finding){plan->id, .cut = {step->inode, step->truncate}});
			return;
		}
}

static void scan_changes(struct page *page)
{
	for (unsigned seen = 0; !page->complete && !page_is_full(page) && seen < FINDINGS_MAX;
	     seen++) {
		struct next_change next = {page->cursor.number};

		changes_for_each(consider_change, &next);
		if (page->subject == SUBJECT_CHANGES)
			prepared_for_each(consider_change, &next);
		page->complete = !next.plan || next.plan->id == UINT64_MAX;
		if (next.plan) {
			add_change(page, next.plan);
			page->cursor.number = next.plan->id + 1;
		}
		fiber_pace();
	}
}

/* Opening an object recovers it, and notices if its file has been lost or shortened. */
static int add_object(struct page *page, uint64_t inode)
{
	struct object *object = object_get(inode);
	const struct object_record *record = &object->record;
	uint64_t file_size;

	object_lock(object);

	int error = mend_open(object, &file_size);

	if (error)
		log_line("cannot check object %016" PRIx64 ": %s", inode, strerror(-error));
	if (object->exists)
		page_add(page,
			 &(struct finding){inode, .object = {record->epoch, record->length,
							     .has_data = file_size > 0,
							     .suspect = record->damaged && !error,
							     .unreadable = error != 0,
							     .striping = record->striping}});
	object_unlock(object);
	object_put(object);
	return mend_can_help(error) ? 0 : error;
}

static int scan_objects(struct page *page)
{
	uint64_t *inodes = allocate(FINDINGS_MAX * sizeof(*inodes));
	size_t count = page_list_objects(page, false, inodes), i = 0;
	int error = 0;

	for (; i < count && !error && !page_is_full(page); i++) {
		error = add_object(page, inodes[i]);
		fiber_pace();
	}
	if (i < count) {
		page->cursor = (struct cursor){inodes[i]};
		page->complete = false;
	}
	free(inodes);
	return error;
}

static int fill(struct page *page)
{
	switch (page->subject) {
	case SUBJECT_CHANGES:
	case SUBJECT_CUTS:
		scan_changes(page);
		return 0;
	case SUBJECT_ORPHANS:
		read_table(page, TABLE_ORPHANS);
		return 0;
	case SUBJECT_INODES:
		read_table(page, TABLE_INODES);
		return 0;
	case SUBJECT_ENTRIES:
		read_table(page, TABLE_ENTRIES);
		return 0;
	case SUBJECT_INODE_VALUES:
		scan_inode_values(page);
		return 0;
	case SUBJECT_DEFAULT_ACLS:
		scan_default_acls(page);
		return 0;
	case SUBJECT_OBJECTS:
		return scan_objects(page);
	case SUBJECT_UNKNOWN_FILES:
		return unknown_files_scan(page);
	case SUBJECT_SUSPECTS:
	case SUBJECT_BLOCKS:
		return scrub_scan(page);
	}
	return -EINVAL;
}

static int serve_scan(struct call *call)
{
	const struct scan_request *request = &call->request.scan;
	struct page page = {request->subject, request->cursor, .output = &call->output};
	int error = fill(&page);

	call->reply.page = (struct page_reply){codec_output(&call->output), page.cursor,
					       page.complete, page.passed_bytes};
	return error ? error : call->output.error;
}

int handle_scan(struct call *call)
{
	return turns_serve(call, serve_scan);
}
