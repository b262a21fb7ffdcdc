/* The one path by which anything live is deleted. */
#include "cli/sweeping.h"

#include "base/instant.h"
#include "base/text.h"

static void tell(const char *tag, enum tone tone, const struct leftover *leftover, const char *text)
{
    struct arena scratch = {0};
    struct outline outline = {.arena = &scratch};

    outline_add(&outline, (struct line){LINE_HEADING, tone, tag, leftover->name, text});
    say_outline(&outline);
    arena_release(&scratch);
}

static void tell_waiting(const struct leftover *leftover, const char *why)
{
    tell("waiting", TONE_PLAIN, leftover, why);
}

static void conclude(struct sweeping *sweeping, struct leftover *leftover, enum result result,
                     const char *remark)
{
    leftover->result = result;
    leftover->remark = remark ? arena_strdup(sweeping->arena, remark) : NULL;
    tell(result_name(result), result == RESULT_DONE ? TONE_GOOD : TONE_WARNING, leftover, remark);
}

static struct leftover *counterpart(const struct findings *findings,
                                    const struct leftover *leftover)
{
    return findings_match(findings, leftover->area->id, leftover->name, leftover->id,
                          leftover->deed);
}

static const struct leftover *unmet_need(const struct findings *agreed,
                                         const struct leftover *fresh)
{
    EACH (need, fresh->needs) {
        const struct leftover *own = counterpart(agreed, *need);

        if (!own || own->result != RESULT_DONE)
            return *need;
    }
    return NULL;
}

/* Why a second look that does not list it says nothing about it; or NULL. */
static const char *blindness(const struct findings *fresh, const struct leftover *leftover)
{
    const char *problem = NULL;

    EACH (area, fresh->areas) {
        if (text_is((*area)->id, leftover->area->id))
            return (*area)->isolated ? NULL : (*area)->problem;
        problem = text_or(problem, (*area)->problem);
    }
    return problem;
}

/* Returns its fresh counterpart if the deletion was accepted, and otherwise concludes it. */
static struct leftover *begin(struct sweeping *sweeping, const struct findings *findings,
                              struct leftover *agreed, const struct patience *patience)
{
    struct leftover *fresh = counterpart(findings, agreed);
    const struct leftover *need = fresh ? unmet_need(sweeping->findings, fresh) : NULL;
    const char *doubt = fresh ? fresh->reason : blindness(findings, agreed);
    struct error err;

    if (!doubt)
        conclude(sweeping, agreed, RESULT_MOOT,
                 "checked again, it is gone or no longer a leftover");
    else if (!leftover_goes(fresh))
        conclude(sweeping, agreed, RESULT_SKIPPED,
                 arena_printf(sweeping->arena, "checked again: %s", doubt));
    else if (need)
        conclude(sweeping, agreed, RESULT_SKIPPED,
                 arena_printf(sweeping->arena, "%s must go first", need->name));
    else if (fresh->sweeper->remove(fresh, patience, &err) < 0)
        conclude(sweeping, agreed, RESULT_FAILED, err.text);
    else if (!fresh->sweeper->await)
        conclude(sweeping, agreed, RESULT_DONE, NULL);
    else
        return fresh;
    return NULL;
}

struct step {
    struct leftover *agreed, *fresh;
};

typedef LIST(struct step) step_list;

static void await_all(struct sweeping *sweeping, step_list *steps, const struct patience *patience)
{
    int64_t deadline = instant_ticks() + patience->limit;
    struct error err;

    EACH (step, *steps)
        if (step->fresh->sweeper->await(step->fresh, patience, deadline, &err) < 0)
            conclude(sweeping, step->agreed, RESULT_PENDING, err.text);
        else
            conclude(sweeping, step->agreed, RESULT_DONE, NULL);
    steps->count = 0;
}

static int delete_stage(struct sweeping *sweeping, const leftover_list *due,
                        const struct patience *patience, struct error *err)
{
    enum stage stage = due->items[0]->stage;
    struct arena scratch = {0};
    struct survey *survey;
    step_list begun = {0};

    say_progress("Checking again...");

    int result = survey_run(&scratch, &sweeping->request,
                            stage >= STAGE_BALANCERS && stage <= STAGE_FIREWALL, &survey, err);
    for (size_t i = 0; result == 0 && i < due->count; i++) {
        if (i && due->items[i]->rank != due->items[i - 1]->rank)
            await_all(sweeping, &begun, patience);

        struct leftover *fresh = begin(sweeping, &survey->findings, due->items[i], patience);
        if (fresh)
            LIST_PUSH(&scratch, begun, (struct step){due->items[i], fresh});
    }
    await_all(sweeping, &begun, patience);
    arena_release(&scratch);
    return result < 0 ? error_wrap(err, "the sweep was stopped") : 0;
}

/* Waiting changes nothing, and so needs no second look. */
static void await_stage(struct sweeping *sweeping, enum stage stage,
                        const struct patience *patience)
{
    step_list steps = {0};

    EACH (each, sweeping->findings->leftovers) {
        struct leftover *leftover = *each;
        const struct leftover *holder = NULL;

        if (!leftover_goes(leftover) || leftover->stage != stage || leftover->deed != DEED_AWAIT)
            continue;
        EACH (need, leftover->needs)
            if ((*need)->result != RESULT_DONE && (*need)->result != RESULT_MOOT)
                holder = *need;
        if (holder)
            conclude(sweeping, leftover, RESULT_SKIPPED,
                     arena_printf(sweeping->arena, "%s must go first", holder->name));
        else
            LIST_PUSH(sweeping->arena, steps, (struct step){leftover, leftover});
    }
    await_all(sweeping, &steps, patience);
}

int sweep_delete(struct sweeping *sweeping, int64_t wait, struct error *err)
{
    const struct patience patience = {wait, tell_waiting};

    say_progress("Taking the snapshot...");
    if (sweep_take_snapshot(sweeping, err) < 0)
        return -1;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        leftover_list due = {0};

        EACH (each, sweeping->findings->leftovers)
            if (leftover_goes(*each) && (*each)->stage == stage && (*each)->deed != DEED_AWAIT)
                LIST_PUSH(sweeping->arena, due, *each);
        if (due.count && delete_stage(sweeping, &due, &patience, err) < 0)
            return -1;
        await_stage(sweeping, stage, &patience);
    }
    return 0;
}
