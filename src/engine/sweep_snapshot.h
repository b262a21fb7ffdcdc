/* What a sweep saves of what it deletes: schemas/sweep-snapshot.schema.json. */
#ifndef STATEFIX_ENGINE_SWEEP_SNAPSHOT_H
#define STATEFIX_ENGINE_SWEEP_SNAPSHOT_H

#include "engine/state.h"

/* Describes all that is to be deleted, commits that, and names the snapshot in the report. */
int sweep_snapshot_take(struct sweep_report *report, const char *directory, struct error *err);

int sweep_snapshots_list(struct arena *arena, const char *directory, snapshot_list *snapshots,
                         struct error *err);
/* `id` may be "last". */
int sweep_snapshot_read(struct arena *arena, const char *directory, const char *id,
                        struct bytes *text, struct error *err);

#endif
