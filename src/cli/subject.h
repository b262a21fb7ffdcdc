/* One state that a command works on: opening it, examining it, and writing it. */
#ifndef STATEFIX_CLI_SUBJECT_H
#define STATEFIX_CLI_SUBJECT_H

#include "base/encoding.h"
#include "cli/cli.h"
#include "core/format.h"
#include "core/probe.h"
#include "report/report.h"
#include "snapshot/archive.h"

struct subject {
    struct arena *arena;
    const struct options *options;
    const json_t *config;
    struct store *store;
    struct bytes stored;
    struct encoding encoding;
    struct graph *graph;

    const char *snapshot_directory, *snapshot_name;
    struct archive *archive;        /* opened for reading when first needed */
    snapshot_list snapshots;        /* this state's, newest first */
    const struct snapshot *torn_by; /* the write that was killed half way, or NULL */
    struct groundwork *groundwork;  /* write.c's own */

    struct catalog *catalog;
    struct linkage *linkage;
    struct plan *plan;
    struct state_report report;
};

typedef LIST(struct subject *) subject_list;

/* subject.c */

/* The one state that a path (which may be NULL) means. Asks at a terminal if it could be several.
 */
int place_choose(struct arena *arena, const struct options *options, const char *path,
                 struct place *place, struct error *err);

/* *subject is set even on failure, so that the failure can be reported under its name. */
int subject_open(struct arena *arena, const struct options *options, const struct place *place,
                 struct subject **subject, struct error *err);

/* Reads and parses. On failure, subject->torn_by tells whether a rollback would mend it. */
int subject_load(struct subject *subject, struct error *err);

/* For commands that work on snapshots: a file that is missing or unsound leaves `graph` NULL. */
int subject_open_with_snapshots(struct arena *arena, const struct options *options,
                                struct subject **subject, struct error *err);
int subject_find_snapshot(const struct subject *subject, const char *id,
                          const struct snapshot **snapshot, struct error *err);
const char *subject_digest(struct arena *arena, const struct subject *subject);
const char *subject_command(const struct subject *subject, const char *command);
void subject_notice(struct subject *subject, const char *format, ...) PRINTF_LIKE(2, 3);
const char *snapshot_short_id(struct arena *arena, const struct snapshot *snapshot);
const char *snapshot_key(void);

/* examine.c */
struct examination {
    struct arena *arena;
    const struct options *options;
    subject_list subjects; /* those that loaded */
    struct keyring keyring;
    struct inquiry inquiry;
    struct probe_context probes;
    struct plan_options plan_options;
};

/* `config` has the settings that the whole run shares, such as credentials and timeouts. */
int examination_begin(struct arena *arena, const struct options *options, const json_t *config,
                      struct examination *examination, struct error *err);

/*
 * Links, recalls, probes and plans. A state that fails gets its error in its report and no plan;
 * the function itself fails only for an option that fits none of the states.
 */
int examination_run(struct examination *examination, struct error *err);

/* Plans again, after a change to plan_options. */
void examination_decide(struct examination *examination);

/* All of the above for a command that works on one state; any failure is the function's. */
int examine_loaded(struct subject *subject, struct examination *examination, struct error *err);
int examine_path(struct arena *arena, const struct options *options, const char *path,
                 struct examination *examination, struct subject **subject, struct error *err);

/* conclude.c: prints what is left of the report, errors too, and returns the exit code. */
int report_conclude(struct report *report, const struct options *options, bool findings_shown);
bool format_is_for_people(const struct options *options);

/*
 * memory.c: consults the older states that are at hand. `revealed`: secrets come from the native
 * tool. `alone`: it is the only state of the run, so each --previous must be its own.
 */
int memory_recall(struct subject *subject, bool revealed, bool alone, struct error *err);

/* Shows each older state that is at hand to `visit`. The graph lasts only for the call. */
int memory_visit(struct subject *subject, bool alone,
                 void (*visit)(struct graph *older, const char *name, void *context), void *context,
                 struct error *err);

/* write.c */
struct change {
    const char *action;
    string_list removed;
    const char *undoes;
    const char *format, *identity;

    /* Fills in `stored`, and either `digest` or `cut`. */
    int (*prepare)(struct subject *subject, struct change *change, struct error *err);
    void *context;
    struct rope stored;
    const char *digest;
    struct cut cut; /* of the subject's plan; it is checked before it is stored */
};

/* The refusals that need no lock, so that nobody is asked a question in vain. */
int write_check(struct subject *subject, size_t pending_operations, struct error *err);
int write_check_idle(struct subject *subject, struct error *err);

/* Says that a write may follow, so that a large state can be packed for its snapshot meanwhile. */
void write_expect(struct subject *subject);

/* Locks, snapshots, compares, writes and reads back. Fills in subject->report. */
int write_state(struct subject *subject, struct change *change, struct error *err);

/* saved_plan.c */

/* Writes the document, unless that would replace a file whose "statefix" member is another. */
int saved_document_write(struct arena *arena, const json_t *document, const char *path,
                         struct error *err);
int saved_plan_write(const struct subject *subject, const struct place *place, const char *path,
                     struct error *err);
/* Puts the plan's options into `options`, and its state into `place` unless one was named. */
int saved_plan_read(struct arena *arena, struct options *options, struct place *place,
                    const json_t **plan, struct error *err);
int saved_plan_check_state(const json_t *plan, const struct subject *subject, struct error *err);
int saved_plan_check_removals(const json_t *plan, const struct subject *subject, struct error *err);

#endif
