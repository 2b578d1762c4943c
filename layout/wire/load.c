/* The fields of what weft top asks for. */
#include "layout/wire/load.h"

void codec_identity(struct codec *codec, struct identity *identity)
{
	codec_u32(codec, &identity->pid);
	codec_string(codec, identity->host, sizeof(identity->host));
	codec_string(codec, identity->program, sizeof(identity->program));
	codec_string(codec, identity->mount, sizeof(identity->mount));
}

void codec_load(struct codec *codec, struct load *load)
{
	codec_u64(codec, &load->bytes_read);
	codec_u64(codec, &load->bytes_written);
	codec_u64(codec, &load->data_requests);
	codec_u64(codec, &load->metadata_requests);
}

void codec_load_row(struct codec *codec, enum load_subject subject, struct load_row *row)
{
	codec_u32(codec, &row->index);
	codec_require(codec, row->index < LOAD_ROWS);
	codec_u64(codec, &row->key);
	codec_u64(codec, &row->first_change);
	codec_load(codec, &row->load);
	if (subject == LOAD_CLIENTS)
		codec_identity(codec, &row->identity);
}

void codec_name_place(struct codec *codec, struct name_place *place)
{
	codec_u64(codec, &place->inode);
	codec_u64(codec, &place->directory);
	codec_u64(codec, &place->cookie);
}

void codec_found_name(struct codec *codec, struct found_name *found)
{
	codec_name_place(codec, &found->place);
	if (!found->place.directory)
		return;
	codec_bool(codec, &found->is_directory);
	codec_name(codec, found->name);
}

void request_load(struct codec *codec, struct load_request *load)
{
	codec_u32(codec, &load->subject);
	codec_require(codec, load->subject <= LOAD_FILES);
	codec_u64(codec, &load->run);
	codec_u64(codec, &load->change);
}

void reply_load(struct codec *codec, struct load_reply *load)
{
	codec_u64(codec, &load->run);
	codec_u64(codec, &load->change);
	codec_load(codec, &load->total);
	codec_blob(codec, &load->rows);
}

void request_find_names(struct codec *codec, struct find_names_request *find)
{
	codec_blob(codec, &find->places);
	codec_bool(codec, &find->searches);
	codec_cursor(codec, &find->cursor);
}
