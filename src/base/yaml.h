/* YAML (and so JSON) into a jansson value, checked against a JSON Schema on the way. */
#ifndef STATEFIX_BASE_YAML_H
#define STATEFIX_BASE_YAML_H

#include "base/document.h"

#include <stdbool.h>

/*
 * The schema decides each scalar's type, so an account id keeps its leading zeros and `no` stays a
 * word. Without a schema every scalar is a string. An empty document is an empty object.
 *
 * Keywords understood: type, properties, additionalProperties, propertyNames, required, items,
 * minItems, pattern, minimum, maximum, and $ref into $defs. A pattern's failure is explained with
 * the schema's `title`. Errors give the line. More than 64 levels or a million values are refused.
 */
int yaml_read(struct arena *arena, struct bytes text, const json_t *schema, json_t **value,
              struct error *err);

/*
 * As Kubernetes's tools read YAML: only the first document counts, a repeated key replaces the
 * earlier one, and "<<" merges. Every scalar but null is a string.
 */
int yaml_read_leniently(struct arena *arena, struct bytes text, json_t **value, struct error *err);

/* Whether such a string is one of YAML 1.1's spellings of true. */
bool yaml_is_true(const json_t *value);

#endif
