/* A file pattern on the wire: a flat array of nodes, children first, so that no cycle can be
 * written. A shape that is used many times is written once. Pure. */
#pragma once

#include "layout/codec.h"
#include "layout/datatype/pattern.h"

#define DESCRIPTION_BYTES_MAX MIB
#define DESCRIPTION_NODES_MAX 65536

/* Whether a daemon can work out its share of a pattern: it ascends, from no negative offset. */
bool description_allowed(struct pattern pattern);

/* Leaves -EMSGSIZE in the encoder if the pattern passes its limit or has too many nodes. */
void description_encode(struct codec *encoder, struct pattern pattern);

/* Builds the pattern anew, trusting no derived size. Returns 0, -ENOMEM, or -EINVAL if the
 * description is malformed, overflows, nests too deep or is not allowed. */
MUST_CHECK int description_decode(struct blob description, struct pattern *result);
