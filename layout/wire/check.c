/* The fields of findings and repairs, in order. */
#include "layout/wire/check.h"

#include "layout/acl.h"

void codec_inspection(struct codec *codec, struct inspection *inspection)
{
	codec_u64(codec, &inspection->run);
	codec_u64(codec, &inspection->edits);
	codec_bool(codec, &inspection->rebuilding);
	codec_u64(codec, &inspection->next_counter);
	codec_u64(codec, &inspection->inodes);
	codec_u64(codec, &inspection->orphans);
	codec_u64(codec, &inspection->object_bytes);
}

void codec_cursor(struct codec *codec, struct cursor *cursor)
{
	codec_u64(codec, &cursor->number);
	codec_u64(codec, &cursor->within);
}

static void codec_entry(struct codec *codec, struct found_entry *entry)
{
	codec_string(codec, entry->name, sizeof(entry->name));
	codec_referent(codec, &entry->referent);
}

static void codec_object(struct codec *codec, struct found_object *object)
{
	codec_u64(codec, &object->epoch);
	codec_u64(codec, &object->length);
	codec_require(codec, object->length <= FILE_BYTES_MAX);
	codec_bool(codec, &object->has_data);
	codec_bool(codec, &object->suspect);
	codec_bool(codec, &object->unreadable);
	codec_bool(codec, &object->predates_cut);
	codec_optional_striping(codec, &object->striping);
}

static void codec_bad_range(struct codec *codec, struct found_bad_range *bad_range)
{
	codec_u32(codec, &bad_range->kind);
	codec_u64(codec, &bad_range->start);
	codec_u64(codec, &bad_range->end);
	codec_require(codec, bad_range->kind >= BAD_RANGE_LOST &&
				     bad_range->kind <= BAD_RANGE_CORRUPT &&
				     bad_range->start <= bad_range->end &&
				     bad_range->end <= FILE_BYTES_MAX);
}

/* Findings follow each other, so none can grow at its end. The flags lie above the count, where a
 * checker that knows no ACLs refuses them. */
static void codec_inode_values(struct codec *codec, struct found_inode_values *values)
{
	uint64_t both =
		codec->decoding ? 0 : (uint64_t)values->acl_flags << 32 | values->xattr_count;

	codec_u64(codec, &both);
	codec_u32(codec, &values->symlink_bytes);
	if (!codec->decoding)
		return;
	values->xattr_count = (uint32_t)both;
	values->acl_flags = (uint32_t)(both >> 32) & INODE_ACLS;
}

static void codec_default_acl(struct codec *codec, struct blob *acl)
{
	codec_blob(codec, acl);
	codec_require(codec, acl->bytes <= ACL_BYTES_MAX);
}

void codec_finding(struct codec *codec, enum subject subject, struct finding *finding)
{
	codec_u64(codec, &finding->number);
	switch (subject) {
	case SUBJECT_CHANGES:
		codec_bool(codec, &finding->change.coordinated);
		codec_u64(codec, &finding->change.inode);
		break;
	case SUBJECT_CUTS:
		codec_u64(codec, &finding->cut.inode);
		codec_truncate_step(codec, &finding->cut.step);
		break;
	case SUBJECT_ORPHANS:
		codec_u64(codec, &finding->orphan_count);
		break;
	case SUBJECT_INODES:
		codec_inode(codec, &finding->inode);
		break;
	case SUBJECT_ENTRIES:
		codec_entry(codec, &finding->entry);
		break;
	case SUBJECT_INODE_VALUES:
		codec_inode_values(codec, &finding->inode_values);
		break;
	case SUBJECT_DEFAULT_ACLS:
		codec_default_acl(codec, &finding->default_acl);
		break;
	case SUBJECT_OBJECTS:
	case SUBJECT_UNKNOWN_FILES:
		codec_object(codec, &finding->object);
		break;
	case SUBJECT_SUSPECTS:
	case SUBJECT_BLOCKS:
		codec_bad_range(codec, &finding->bad_range);
		break;
	}
}

void codec_repair(struct codec *codec, struct repair *repair)
{
	codec_u32(codec, &repair->kind);
	codec_u64(codec, &repair->number);
	switch (repair->kind) {
	case REPAIR_TOTALS:
		codec_inspection(codec, &repair->totals.found);
		codec_inspection(codec, &repair->totals.counted);
		break;
	case REPAIR_LOSE:
	case REPAIR_MEND:
		codec_object(codec, &repair->object);
		break;
	case REPAIR_ACCEPT:
		codec_bad_range(codec, &repair->bad_range);
		break;
	case REPAIR_PUT_INODE:
		codec_inode(codec, &repair->inode);
		codec_require(codec, repair->inode.number == repair->number);
		break;
	case REPAIR_PUT_ENTRY:
	case REPAIR_DROP_ENTRY:
		codec_entry(codec, &repair->entry);
		break;
	case REPAIR_PUT_DEFAULT_ACL:
		codec_default_acl(codec, &repair->default_acl);
		break;
	default:
		codec_require(codec,
			      repair->kind >= REPAIR_GIVE_UP && repair->kind <= REPAIR_REOPEN);
	}
}

void request_inspect(struct codec *codec, struct inspect_request *inspect)
{
	codec_bool(codec, &inspect->exclusive);
}

void request_scan(struct codec *codec, struct scan_request *scan)
{
	codec_u32(codec, &scan->subject);
	codec_cursor(codec, &scan->cursor);
}

void reply_page(struct codec *codec, struct page_reply *page)
{
	codec_blob(codec, &page->findings);
	codec_cursor(codec, &page->next);
	codec_bool(codec, &page->complete);
	codec_u64(codec, &page->passed_bytes);
}
