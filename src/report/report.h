/* What a run found, and its renderings. Nothing here prints: each renderer fills a buffer. */
#ifndef STATEFIX_REPORT_REPORT_H
#define STATEFIX_REPORT_REPORT_H

#include "decide/plan.h"
#include "model/store.h"
#include "report/leftovers.h"

#define REPORT_VERSION 1

struct state_report {
    const char *name;
    const struct store *store; /* NULL if it could not be opened */
    const struct plan *plan;   /* NULL after an error */
    const char *error;
    string_list notices;
    bool written;
    const char *snapshot, *snapshot_directory;
    const char *snapshot_warning, *undo_command;
    const char *import_command; /* what applies a pruned export */
};

struct report {
    struct arena *arena;
    const char *command;
    LIST(struct state_report *) states;
    const char *flags;      /* those of this run that a suggested prune must repeat, or "" */
    const char *saved_plan; /* the file that holds this plan, or NULL */
    const struct sweep_report *leftovers; /* or NULL */
    bool unfolded, at_terminal;
    int exit_code;
};

struct totals {
    size_t remove, undecided, unknown, critical_unknown, unlinked, errors;
};

/* advice.c: what the renderers share. */
struct totals report_totals(const struct report *report);
struct totals state_totals(const struct state_report *state);
enum tone verdict_tone(enum verdict verdict);
bool parent_is_reported(const struct parent *parent);
bool node_is_unlinked(const struct plan *plan, const struct node *node);
/* Flags, ready to paste. NULL where there is none. */
const char *advice_to_remove(struct arena *arena, const struct plan *plan, const struct node *node);
const char *advice_to_keep(struct arena *arena, const struct node *node);
const char *advice_for_unknown(struct arena *arena, const struct parent *parent);
const char *advice_to_link(struct arena *arena, const struct plan *plan, const struct node *node);
const char *advice_for_history(struct arena *arena, const struct plan *plan);
/* What a native delete would have done and now will not; or NULL. */
const char *skipped_on_removal(const struct plan *plan, const struct node *node);
string_list state_warnings(struct arena *arena, const struct state_report *state);

/* findings.c: the report for people, up to the point where a prune asks. */
void report_findings(const struct report *report, struct outline *outline);

/* next_steps.c: what follows that. */
struct next_steps {
    const struct parent *outside; /* a gone parent that another state must make again, or NULL */
    string_list commands;         /* in order, ready to paste */
};

struct next_steps next_steps_for(struct arena *arena, const struct state_report *state);
void report_result(const struct report *report, struct outline *outline);

json_t *report_json(const struct report *report);
json_t *report_json_parent(struct arena *arena, const struct parent *parent);
json_t *report_json_node(struct arena *arena, const struct plan *plan, const struct node *node);

/* Workflow commands that GitHub Actions shows as annotations. */
void report_annotations(const struct report *report, struct buf *out);

/* The native commands that would make the same change, where there are any. */
void report_commands(const struct report *report, struct buf *out);

/* The change from the plan's graph to `after`, with every value hidden. */
void report_diff(const struct plan *plan, const struct graph *after, struct outline *outline);

#endif
