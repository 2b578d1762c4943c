/* Patterns to bytes and back. After the origin come the nodes, of which the last is the root:
 *
 *   BYTES   0, length
 *   REPEAT  1, count, stride, child
 *   LIST    2, count, then for each item: step from the last displacement, child, [length]
 *
 * A child is the number of an earlier node, from 1; in a list, 0 stands for plain bytes. */
#include "layout/wire/description.h"

#include "layout/containers/hash.h"

#include <stdlib.h>

bool description_allowed(struct pattern pattern)
{
	return pattern.shape->ascending && pattern.origin >= 0;
}

struct written_node {
	const struct shape *shape;
	uint64_t number;
	struct hash_link hashed;
};

struct writer {
	struct codec *codec;
	struct hash nodes;
};

static void put_u64(struct codec *codec, uint64_t value)
{
	codec_u64(codec, &value);
}

static void put_i64(struct codec *codec, int64_t value)
{
	codec_i64(codec, &value);
}

static uint64_t write_shape(struct writer *writer, const struct shape *shape);

static void write_list(struct writer *writer, const struct shape *shape)
{
	struct codec *codec = writer->codec;
	int64_t previous = 0;

	for (uint64_t i = 0; i < shape->count && !codec->error; i++)
		write_shape(writer, shape->items[i].child);
	put_u64(codec, SHAPE_LIST);
	put_u64(codec, shape->count);
	for (uint64_t i = 0; i < shape->count && !codec->error; i++) {
		const struct shape_item *item = &shape->items[i];

		put_i64(codec, item->displacement - previous);
		put_u64(codec, write_shape(writer, item->child));
		if (!item->child)
			put_u64(codec, item_bytes(item));
		previous = item->displacement;
	}
}

static uint64_t remember(struct writer *writer, const struct shape *shape)
{
	uint64_t number = writer->nodes.count + 1;

	if (writer->codec->error)
		return 0;
	if (number > DESCRIPTION_NODES_MAX) {
		writer->codec->error = -EMSGSIZE;
		return 0;
	}

	struct written_node *node = malloc(sizeof(*node));
	if (!node) {
		writer->codec->error = -ENOMEM;
		return 0;
	}
	*node = (struct written_node){.shape = shape, .number = number};
	HASH_ADD(&writer->nodes, node, shape);
	return number;
}

/* Writes a shape unless it has been written, and returns its number. */
static uint64_t write_shape(struct writer *writer, const struct shape *shape)
{
	struct codec *codec = writer->codec;
	struct written_node *node;

	if (!shape || codec->error)
		return 0;
	node = hash_find(&writer->nodes, &shape, sizeof(void *));
	if (node)
		return node->number;

	if (shape->kind == SHAPE_BYTES) {
		put_u64(codec, SHAPE_BYTES);
		put_u64(codec, shape->bytes);
	} else if (shape->kind == SHAPE_REPEAT) {
		uint64_t child = write_shape(writer, shape->child);

		put_u64(codec, SHAPE_REPEAT);
		put_u64(codec, shape->count);
		put_i64(codec, shape->stride);
		put_u64(codec, child);
	} else {
		write_list(writer, shape);
	}
	return remember(writer, shape);
}

void description_encode(struct codec *encoder, struct pattern pattern)
{
	struct writer writer = {.codec = encoder};

	put_i64(encoder, pattern.origin);
	write_shape(&writer, pattern.shape);
	while (writer.nodes.count > 0)
		free(hash_take_first(&writer.nodes));
}

struct reader {
	struct codec codec;
	struct pattern *nodes;
	size_t node_count;
};

static uint64_t get_u64(struct reader *reader)
{
	uint64_t value = 0;

	codec_u64(&reader->codec, &value);
	return value;
}

static int64_t get_i64(struct reader *reader)
{
	int64_t value = 0;

	codec_i64(&reader->codec, &value);
	return value;
}

static int read_repeat(struct reader *reader, struct pattern *result)
{
	uint64_t count = get_u64(reader);
	int64_t stride = get_i64(reader);
	uint64_t child = get_u64(reader);

	if (child == 0 || child > reader->node_count)
		return -EINVAL;
	return pattern_repeat(count, stride, reader->nodes[child - 1], result);
}

static int read_list(struct reader *reader, struct pattern *result)
{
	struct list_builder list = {0};
	int64_t displacement = 0;

	for (uint64_t left = get_u64(reader); left > 0 && !list.error; left--) {
		int64_t step = get_i64(reader);
		uint64_t child = get_u64(reader);

		if (reader->codec.error || child > reader->node_count ||
		    __builtin_add_overflow(displacement, step, &displacement))
			list.error = -EINVAL;
		else if (child == 0)
			list_add_bytes(&list, displacement, get_u64(reader));
		else
			list_add(&list, displacement, reader->nodes[child - 1]);
	}
	return list_finish(&list, result);
}

static int read_node(struct reader *reader, struct pattern *result)
{
	switch (get_u64(reader)) {
	case SHAPE_BYTES:
		return pattern_bytes(get_u64(reader), result);
	case SHAPE_REPEAT:
		return read_repeat(reader, result);
	case SHAPE_LIST:
		return read_list(reader, result);
	default:
		return -EINVAL;
	}
}

static int read_pattern(struct reader *reader, size_t nodes_max, struct pattern *result)
{
	int64_t origin = get_i64(reader);

	while (codec_has_more(&reader->codec) && reader->node_count < nodes_max) {
		int error = read_node(reader, &reader->nodes[reader->node_count]);

		if (error)
			return error;
		reader->node_count++;
	}
	if (reader->codec.error || codec_has_more(&reader->codec) || reader->node_count == 0)
		return -EINVAL;

	struct pattern root = reader->nodes[reader->node_count - 1];
	if (pattern_shift(&root, origin) || !description_allowed(root))
		return -EINVAL;
	*result = pattern_share(root);
	return 0;
}

int description_decode(struct blob description, struct pattern *result)
{
	size_t nodes_max = MIN(description.bytes / 2 + 1, DESCRIPTION_NODES_MAX);
	struct reader reader = {.nodes = calloc(nodes_max, sizeof(*reader.nodes))};

	if (!reader.nodes)
		return -ENOMEM;
	codec_init_decoder(&reader.codec, description);

	int error = read_pattern(&reader, nodes_max, result);
	for (size_t i = 0; i < reader.node_count; i++)
		pattern_free(&reader.nodes[i]);
	free(reader.nodes);
	return error == 0 || error == -ENOMEM ? error : -EINVAL;
}
