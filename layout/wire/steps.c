/* The encoding of plans, on the wire and in a target's database. */
#include "layout/wire/steps.h"

#include "layout/acl.h"
#include "layout/parts.h"

void codec_referent(struct codec *codec, struct referent *referent)
{
	codec_u64(codec, &referent->inode);
	codec_u32(codec, &referent->type);
}

void codec_truncate_step(struct codec *codec, struct truncate_step *cut)
{
	codec_striping(codec, &cut->striping);
	codec_u32(codec, &cut->object_bound);
	codec_u64(codec, &cut->epoch);
	codec_u64(codec, &cut->size);
	codec_require(codec, cut->object_bound <= cut->striping.object_count &&
				     cut->size <= FILE_BYTES_MAX);
}

static void codec_parts_step(struct codec *codec, struct parts_step *parts)
{
	codec_u32(codec, &parts->action);
	codec_inode(codec, &parts->directory);
	codec_blob(codec, &parts->default_acl);
	codec_blob(codec, &parts->entries);
	codec_require(codec, parts->action >= PARTS_MAKE && parts->action <= PARTS_REMOVE &&
				     inode_has_parts(&parts->directory) &&
				     parts->default_acl.bytes <= ACL_BYTES_MAX &&
				     parts->entries.bytes <= PARTS_ENTRIES_BYTES_MAX);
}

static void codec_step(struct codec *codec, struct step *step)
{
	codec_u32(codec, &step->kind);
	codec_u64(codec, &step->inode);
	switch (step->kind) {
	case STEP_ENTRY:
		codec_name(codec, step->entry.name);
		codec_referent(codec, &step->entry.before);
		codec_referent(codec, &step->entry.after);
		break;
	case STEP_PUT:
		codec_inode(codec, &step->put.inode);
		codec_blob(codec, &step->put.symlink);
		codec_require(codec, step->put.inode.number == step->inode &&
					     step->put.symlink.bytes <= SYMLINK_BYTES_MAX);
		break;
	case STEP_LINKS:
		codec_i64(codec, &step->links.change);
		codec_u64(codec, &step->links.new_parent);
		codec_require(codec, step->links.change >= -1 && step->links.change <= 1);
		break;
	case STEP_TRUNCATE:
		codec_truncate_step(codec, &step->truncate);
		break;
	case STEP_XATTR:
		codec_string(codec, step->xattr.name, sizeof(step->xattr.name));
		codec_bool(codec, &step->xattr.removes);
		codec_blob(codec, &step->xattr.value);
		/* No other attribute is in a change that spans targets. */
		codec_require(codec, acl_flag_of_name(step->xattr.name) &&
					     step->xattr.value.bytes <= ACL_BYTES_MAX);
		break;
	case STEP_PARTS:
		codec_parts_step(codec, &step->parts);
		codec_require(codec, step->parts.directory.number == step->inode);
		break;
	default:
		codec_require(codec, false);
	}
}

void codec_plan(struct codec *codec, struct plan *plan)
{
	codec_u64(codec, &plan->id);
	codec_u32(codec, &plan->coordinator);
	codec_timestamp(codec, &plan->time);
	codec_u32(codec, &plan->step_count);
	codec_require(codec, plan->step_count <= STEPS_MAX);
	for (uint32_t i = 0; i < plan->step_count && !codec->error; i++)
		codec_step(codec, &plan->steps[i]);
}

void request_change(struct codec *codec, struct change_request **change)
{
	codec_plan(codec, &(*change)->plan);
	codec_bool(codec, &(*change)->durable);
	codec_tail_u64(codec, &(*change)->client);
}
